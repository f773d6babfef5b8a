#include "pipeline/images/frame_intake.hpp"

#include <algorithm>
#include <utility>

namespace millwatch::images {
namespace {

/// Of the normal brightness. A failed lamp may leave more stray light than `dark_level`.
constexpr double kDimmed = 0.25;

}  // namespace

void Pool::add(const SeenFrame& frame, double most_weight) {
  ++frames;
  brightness_sum += frame.brightness();
  if (!frame.usable()) return;
  ++usable;
  region = frame.region;
  lighting_sum.brightness += frame.brightness();
  lighting_sum.saturated_share += frame.saturated_share();
  for (std::size_t i = 0; i < frame.fates.size(); ++i) {
    const Particle& p = frame.found.particles[i];
    if (frame.fates[i] != Fate::kPooled) continue;
    const double weight = border_weight(p.right - p.left + 1, p.bottom - p.top + 1, region.width, region.height);
    sizes.add(p.area, std::min(weight, most_weight));
  }
}

void Pool::add(const Pool& other) {
  frames += other.frames;
  brightness_sum += other.brightness_sum;
  usable += other.usable;
  if (other.usable > 0) region = other.region;
  lighting_sum.brightness += other.lighting_sum.brightness;
  lighting_sum.saturated_share += other.lighting_sum.saturated_share;
  sizes.add(other.sizes);
}

void FrameIntake::push(const Message& message) {
  const Raster raster = raster_of(message.header, message.frame.size());
  const Box region = config_.region_in(raster);
  const v1::Images& images = message.header.images();
  int number = 0;
  for (Measurement& each : measurer_.measure(message, raster)) {
    last_measured_ = each.exposure.fingerprint;
    admit({images.names().empty() ? "" : images.names(number), region, raster.sample_bytes == 2, std::move(each)},
          images.times_ns().empty() ? std::nullopt : std::optional(from_ns(images.times_ns(number))),
          message.latest_credible());
    ++number;
  }
}

void FrameIntake::admit(SeenFrame frame, std::optional<TimePoint> time, TimePoint latest) {
  ++counts_.received;
  frame.time = time.value_or(newest_ ? *newest_ + config_.interval : TimePoint{});
  // Files may come faster than the clock runs.
  if (frame.time > (time ? latest : kLatestTime)) return counts_.drop(Reason::kFuture);
  if (newest_ && frame.time < *newest_ - config_.lateness) return counts_.drop(Reason::kLate);
  if (std::optional<SeenFrame> ahead = std::exchange(ahead_, std::nullopt)) {
    frame.time >= ahead->time - config_.lateness ? take(*std::move(ahead)) : counts_.drop(Reason::kFuture);
  }
  // One wrong clock would otherwise make all other frames late.
  if (time && newest_ && frame.time - *newest_ - config_.lateness > step_.value_or(config_.interval)) {
    ahead_ = std::move(frame);
  } else {
    take(std::move(frame));
  }
}

void FrameIntake::take(SeenFrame frame) {
  ++counts_.processed;
  if (!newest_ || frame.time > *newest_) {
    if (newest_) step_ = frame.time - *newest_;
    newest_ = frame.time;
    ++steps_;
  }
  frame.time = *earliest_to_come();
  if (open_ && frame.time >= open_->end) close();
  if (!open_) open_ = {end_of_hop(frame.time, config_.hop)};

  frame.condition = condition_of(frame);
  fingerprint_ = frame.found.exposure.fingerprint;
  if (region_ != frame.region) spots_.move_region(std::exchange(region_, frame.region), frame.region);
  if (frame.usable()) {
    frame.fates = spots_.follow(frame.found.particles, config_.fouling_frames);
  } else {
    // On a copy, as such a frame is no evidence of what stays in place.
    frame.fates = Spots(spots_).follow(frame.found.particles, config_.fouling_frames);
  }
  open_->pool.add(frame, config_.border_weight_limit);
  sink_.frame(frame);
}

v1::Frame::Condition FrameIntake::condition_of(const SeenFrame& frame) const {
  const Exposure& exposure = frame.found.exposure;
  const std::optional<Lighting> normal = sink_.normal();
  const int pixels = frame.region.area();
  // Less than a particle, or than a sensor's faulty pixels.
  const auto few =
      static_cast<unsigned>(std::clamp(std::max(config_.recipe.min_area / 2, pixels / 10000), 1, (pixels + 1) / 2));

  const int dark = config_.recipe.dark_level;
  const bool dimmed = normal && normal->brightness > 2 * dark && frame.brightness() < kDimmed * normal->brightness;
  if (dark > 0 && (exposure.lit < few || dimmed)) return v1::Frame::DARK;
  // Shadows on white are what a backlit probe is meant to show.
  const bool washed_out = exposure.shaded < few && frame.saturated_share() > config_.saturated_share;
  const bool whiter = normal && frame.saturated_share() > normal->saturated_share + config_.saturated_share;
  if (washed_out || whiter) return v1::Frame::SATURATED;
  // Empty views that the sensor clips are all alike, from a camera that works.
  const bool clipped = exposure.sum == 0 || exposure.sum == 255ULL * pixels;
  if (!clipped && frame.region == region_ && exposure.fingerprint == fingerprint_) return v1::Frame::REPEATED;
  return frame.found.max_range <= config_.recipe.blank_range ? v1::Frame::BLANK : v1::Frame::GOOD;
}

void FrameIntake::flush(bool whatever_it_lacks) {
  if (ahead_ && (whatever_it_lacks || ahead_->time - *newest_ <= config_.window()))
    take(*std::exchange(ahead_, std::nullopt));
  if (open_ && (whatever_it_lacks || open_->end - *newest_ <= config_.interval)) close();
}

void FrameIntake::close() {
  closed_ = open_->end;
  sink_.pane(*std::exchange(open_, std::nullopt));
}

}  // namespace millwatch::images
