#include "pipeline/images/measurer.hpp"

#include <algorithm>

#include "pipeline/images/seen_frame.hpp"

namespace millwatch::images {
namespace {

/// Of the copy that one processor makes.
constexpr std::size_t kPartBytes = 256 << 10;

void add_frames(const Message& message, const Raster& raster, std::vector<std::span<const std::byte>>& frames) {
  for (std::size_t start = 0; start < message.frame.size(); start += raster.bytes())
    frames.push_back(message.frame.subspan(start, raster.bytes()));
}

bool has_raster(const Message& message, const Raster& raster) try {
  return raster_of(message.header, message.frame.size()) == raster;
} catch (const Refused&) {
  return false;  // it is refused in its turn
}

}  // namespace

std::vector<Measurement> Measurer::measure(const Message& message, const Raster& raster) {
  std::vector<Pixels> frames;
  add_frames(message, raster, frames);
  std::vector<Measurement> found;
  // A baseline that is uploaded between two messages matches none, and has none that follow.
  for (; found.size() < frames.size() && is_ahead() && ahead_.front().first == frames[found.size()].data();
       ahead_.pop_front())
    found.push_back(std::move(ahead_.front().second));

  const std::size_t own = frames.size();
  const std::size_t batch = std::clamp(sizer_->batch_pixels() / (raster.width * raster.height), 1, kMostFrames);
  const std::size_t whole_batches = found.size() + (own - found.size() + batch - 1) / batch * batch;
  for (const Message& next : message.following) {
    if (frames.size() >= whole_batches || !has_raster(next, raster)) break;
    add_frames(next, raster, frames);
  }
  for (std::size_t next = found.size(); next < own;) {
    const auto some = std::span(frames).subspan(next, std::min(batch, frames.size() - next));
    for (Measurement& each : measure_batch(some, raster)) {
      if (next < own) {
        found.push_back(std::move(each));
      } else {
        ahead_.emplace_back(frames[next].data(), std::move(each));
      }
      ++next;
    }
  }
  return found;
}

std::vector<Measurement> Measurer::measure_batch(std::span<const Pixels> frames, const Raster& raster) {
  const InStage timed(services_.observer, "particles");
  const std::size_t size = raster.bytes();
  const std::size_t bytes = frames.size() * size;
  const std::span<std::byte> batch = batch_.take(bytes);
  const std::size_t parts = std::max<std::size_t>(size / kPartBytes, 1);
  services_.crew.share(frames.size() * parts, bytes / sizeof(double), [&](std::size_t number) {
    const std::size_t frame = number / parts;
    const std::size_t start = size * (number % parts) / parts;
    const std::size_t end = size * (number % parts + 1) / parts;
    std::ranges::copy(frames[frame].subspan(start, end - start), &batch[frame * size + start]);
  });
  return sizer_->measure({raster, config_.region_in(raster), batch}, config_.recipe);
}

}  // namespace millwatch::images
