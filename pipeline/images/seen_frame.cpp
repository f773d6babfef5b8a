#include "pipeline/images/seen_frame.hpp"

#include <algorithm>

#include "pipeline/core/drops.hpp"
#include "pipeline/images/size_tally.hpp"

namespace millwatch::images {
namespace {

void describe_particle(const SeenFrame& frame, std::size_t number, const Scale& scale, v1::Particle& out) {
  const Particle& particle = frame.found.particles[number];
  const Box& region = frame.region;
  out.set_x(region.x + static_cast<double>(particle.sum_x) / particle.area);
  out.set_y(region.y + static_cast<double>(particle.sum_y) / particle.area);
  out.set_left(region.x + particle.left);
  out.set_top(region.y + particle.top);
  out.set_width(particle.right - particle.left + 1);
  out.set_height(particle.bottom - particle.top + 1);
  out.set_pixels(particle.area);
  out.set_area(particle.area * scale.pixel * scale.pixel);
  out.set_diameter(scale.diameter(particle.area));
  out.set_stuck(frame.fates[number] == Fate::kStuck);
  out.set_lingering(frame.fates[number] == Fate::kLingering);
  if (const Shape& shape = particle.shape; shape.max_feret > 0) {
    out.set_max_feret(shape.max_feret * scale.pixel);
    out.set_min_feret(shape.min_feret * scale.pixel);
    out.set_max_chord(shape.max_chord * scale.pixel);
    out.set_aspect_ratio(out.min_feret() / out.max_feret());
  }
  if (frame.found.outlines.empty()) return;
  out.mutable_outline()->set_x(region.x + particle.first % region.width);
  out.mutable_outline()->set_y(out.top());
  out.mutable_outline()->set_steps(frame.found.outlines[number]);
}

}  // namespace

v1::Frame SeenFrame::describe(const ImageConfig& config) const {
  v1::Frame out;
  SizeTally sizes;
  for (std::size_t i = 0; i < found.particles.size(); ++i) {
    if (fates[i] != Fate::kStuck) sizes.add(found.particles[i].area);
    if (config.list_particles) describe_particle(*this, i, config.scale, *out.add_particles());
  }
  out.set_name(name);
  out.set_count(sizes.count());
  if (sizes.count() > 0) {
    out.set_d10(sizes.percentile(0.1, SizeTally::By::kNumber, config.scale));
    out.set_d50(sizes.percentile(0.5, SizeTally::By::kNumber, config.scale));
    out.set_d90(sizes.percentile(0.9, SizeTally::By::kNumber, config.scale));
  }
  out.set_unit(config.scale.unit);
  out.set_condition(condition);
  out.set_width(region.width);
  out.set_height(region.height);
  out.set_brightness(brightness());
  out.set_max_range(found.max_range);
  out.set_lambda1(found.lambda1);
  out.set_polarity(found.polarity);
  out.set_stuck(found.particles.size() - sizes.count());
  return out;
}

void check_size(std::uint64_t width, std::uint64_t height) {
  require(width > 0 && height > 0, Reason::kMalformed, "the image has {} x {} pixels; it needs one at least", width,
          height);
  require(width <= kLongestSide && height <= kLongestSide && width * height <= kMostPixels, Reason::kOversized,
          "the image has {} x {} pixels; crop or bin it to {} in all, as in 5120 x 5120, and to {} a side", width,
          height, kMostPixels, kLongestSide);
}

Raster raster_of(const v1::Header& header, std::size_t frame_bytes) {
  using enum Reason;
  constexpr std::size_t kLongestName = 1024;
  require(header.has_images(), kMalformed, "this is a stream of images; send a header with images");
  const v1::Images& images = header.images();
  check_size(images.width(), images.height());
  require(images.channels() >= 1 && images.channels() <= 4, kMalformed,
          "channels is {}; use 1 for grey, 2 for grey and alpha, 3 for RGB or 4 for RGB and alpha", images.channels());
  require(images.type() == v1::UINT8 || images.type() == v1::UINT16, kMalformed, "type must be UINT8 or UINT16");
  require(images.count() <= kMostFrames, kOversized, "a message may hold up to {} images", kMostFrames);
  const Raster raster{static_cast<int>(images.width()), static_cast<int>(images.height()),
                      static_cast<int>(images.channels()), images.type() == v1::UINT8 ? 1 : 2};
  const int count = std::max(static_cast<int>(images.count()), 1);
  require(frame_bytes == count * raster.bytes(), kWrongWidth,
          "the raw frame has {} bytes, and {} x {} x {} pixels of {} bytes take {}; send rows without padding",
          frame_bytes, count, raster.width, raster.height, raster.channels * raster.sample_bytes,
          count * raster.bytes());
  require(images.times_ns().empty() || images.times_ns_size() == count, kMalformed,
          "there are {} times for {} images; send one for each, or none", images.times_ns_size(), count);
  require(images.names().empty() || images.names_size() == count, kMalformed,
          "there are {} names for {} images; send one for each, or none", images.names_size(), count);
  for (const std::int64_t time : images.times_ns()) check_time(static_cast<double>(time));
  for (const std::string& name : images.names())
    require(name.size() <= kLongestName, kMalformed, "a name may take up to {} bytes", kLongestName);
  return raster;
}

}  // namespace millwatch::images
