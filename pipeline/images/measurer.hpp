#pragma once

#include <deque>

#include "pipeline/core/host_buffer.hpp"
#include "pipeline/core/pipeline.hpp"
#include "pipeline/images/image_settings.hpp"

namespace millwatch::images {

/// Takes messages' frames to the sizer. A camera sends them one by one, and a GPU measures thirty in the time of
/// three, so those of the messages that wait behind go along.
class Measurer {
 public:
  /// The configuration must outlive it.
  Measurer(const ImageConfig& config, const Services& services)
      : config_(config), services_(services), sizer_(services.kernels.sizer()) {}

  /// Of each frame of a message that has this raster.
  std::vector<Measurement> measure(const Message& message, const Raster& raster);
  /// Whether it has measured frames that are yet to be pushed.
  bool is_ahead() const { return !ahead_.empty(); }
  Sizer& sizer() { return *sizer_; }

 private:
  using Pixels = std::span<const std::byte>;

  /// Each is one frame.
  std::vector<Measurement> measure_batch(std::span<const Pixels> frames, const Raster& raster);

  const ImageConfig& config_;
  Services services_;
  std::unique_ptr<Sizer> sizer_;
  /// By where each frame lies.
  std::deque<std::pair<const std::byte*, Measurement>> ahead_;
  HostBuffer<std::byte> batch_{services_.kernels};
};

}  // namespace millwatch::images
