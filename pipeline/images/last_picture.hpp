#pragma once

#include "pipeline/core/pipeline.hpp"
#include "pipeline/images/seen_frame.hpp"

namespace millwatch::images {

/// The newest frame with its pixels, for a view. It is not saved, so a restart forgets it.
class LastPicture {
 public:
  void see(const SeenFrame& frame) { seen_ = frame; }
  /// After the message's frames have been seen. One that is dropped or held back leaves the picture as it was.
  void keep(const Message& message, unsigned fingerprint_of_last);
  void describe(Sizer& sizer, const ImageConfig& config, v1::View& view);

 private:
  std::optional<SeenFrame> seen_;
  std::optional<SeenFrame> frame_;
  Raster raster_;
  std::vector<std::byte> pixels_;
  /// Empty until the frame is first looked at.
  std::string jpeg_;
};

}  // namespace millwatch::images
