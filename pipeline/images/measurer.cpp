#include "pipeline/images/measurer.hpp"

#include <algorithm>
#include <bit>

#include "pipeline/images/seen_frame.hpp"

namespace millwatch::images {
namespace {

/// More would gain little, and each takes 16 bytes of the card's memory for good.
constexpr int kBatchPixels = 10 << 20;
/// Of the copy that one processor makes.
constexpr std::size_t kPartBytes = 256 << 10;

bool has_raster(const Message& message, const Raster& raster) try {
  return raster_of(message.header, message.frame.size()) == raster;
} catch (const Refused&) {
  return false;  // it is refused in its turn
}

}  // namespace

std::vector<Measurement> Measurer::measure(const Message& message, const Raster& raster) {
  std::vector<Pixels> frames;
  const auto add_frames_of = [&](const Message& some) {
    for (std::size_t start = 0; start < some.frame.size(); start += raster.bytes())
      frames.push_back(some.frame.subspan(start, raster.bytes()));
  };
  add_frames_of(message);
  const std::size_t own = frames.size();
  std::vector<Measurement> found;
  for (; found.size() < own && is_ahead() && ahead_.front().first == frames[found.size()].data(); ahead_.pop_front())
    found.push_back(std::move(ahead_.front().second));

  const std::size_t batch = std::clamp(kBatchPixels / (raster.width * raster.height), 1, kMostFrames);
  const std::size_t wanted = found.size() + (own - found.size() + batch - 1) / batch * batch;
  if (found.size() < own && !message.following.empty()) ahead_.clear();
  for (const Message& next : message.following) {
    if (found.size() == own || frames.size() >= wanted || !has_raster(next, raster)) break;
    add_frames_of(next);
  }
  while (found.size() < own) {
    std::size_t number = found.size();
    const auto some = std::span(frames).subspan(number, std::min(batch, frames.size() - number));
    for (Measurement& each : measure_batch(some, raster)) {
      if (number < own) {
        found.push_back(std::move(each));
      } else {
        ahead_.emplace_back(frames[number].data(), std::move(each));
      }
      ++number;
    }
  }
  return found;
}

std::vector<Measurement> Measurer::measure_batch(std::span<const Pixels> frames, const Raster& raster) {
  const InStage timed(services_.observer, "particles");
  const std::size_t size = raster.bytes();
  const std::size_t bytes = frames.size() * size;
  if (bytes > batch_bytes_) batch_ = services_.kernels.host_memory(batch_bytes_ = std::bit_ceil(bytes));
  const std::size_t parts = std::max<std::size_t>(size / kPartBytes, 1);
  services_.crew.share(frames.size() * parts, bytes / sizeof(double), [&](std::size_t number) {
    const std::size_t frame = number / parts;
    const std::size_t start = size * (number % parts) / parts;
    const std::size_t end = size * (number % parts + 1) / parts;
    std::ranges::copy(frames[frame].subspan(start, end - start), batch_.get() + frame * size + start);
  });
  return sizer_->measure({raster, config_.region_in(raster), {batch_.get(), bytes}}, config_.recipe);
}

}  // namespace millwatch::images
