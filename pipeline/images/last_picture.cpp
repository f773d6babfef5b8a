#include "pipeline/images/last_picture.hpp"

#include <turbojpeg.h>

#include "millwatch/v1/views.pb.h"

namespace millwatch::images {
namespace {

constexpr int kLongestShownSide = 1280;
constexpr int kQuality = 85;
/// The outlines of a crowd would take megabytes, and show nothing more.
constexpr int kMostOutlines = 3000;

/// Of the means of squares of pixels, if the frame is large.
std::string jpeg_of(const std::vector<std::byte>& grey, const Raster& raster) {
  const int step = (std::max(raster.width, raster.height) + kLongestShownSide - 1) / kLongestShownSide;
  const int width = (raster.width + step - 1) / step;
  const int height = (raster.height + step - 1) / step;
  std::vector<unsigned char> small(static_cast<std::size_t>(width) * height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      int sum = 0;
      for (int i = 0; i < step; ++i) {
        const std::byte* row = &grey[std::min(y * step + i, raster.height - 1) * raster.width];
        for (int j = 0; j < step; ++j) sum += static_cast<int>(row[std::min(x * step + j, raster.width - 1)]);
      }
      small[y * width + x] = sum / (step * step);
    }
  }
  const std::unique_ptr<void, int (*)(tjhandle)> encoder(tjInitCompress(), tjDestroy);
  unsigned long size = tjBufSize(width, height, TJSAMP_GRAY);
  std::string jpeg(size, '\0');
  auto* out = reinterpret_cast<unsigned char*>(jpeg.data());
  if (tjCompress2(encoder.get(), small.data(), width, 0, height, TJPF_GRAY, &out, &size, TJSAMP_GRAY, kQuality,
                  TJFLAG_NOREALLOC) != 0) {
    throw std::runtime_error(tjGetErrorStr2(encoder.get()));
  }
  jpeg.resize(size);
  return jpeg;
}

}  // namespace

void LastPicture::keep(const Message& message, unsigned fingerprint_of_last) {
  if (!seen_ || seen_->found.exposure.fingerprint != fingerprint_of_last) return;
  frame_ = std::exchange(seen_, std::nullopt);
  raster_ = raster_of(message.header, message.frame.size());
  const auto pixels = message.frame.last(raster_.bytes());
  pixels_.assign(pixels.begin(), pixels.end());
  jpeg_.clear();
}

void LastPicture::describe(Sizer& sizer, const ImageConfig& config, v1::View& view) {
  if (!frame_) return;
  ImageConfig in_full = config;
  in_full.list_particles = true;
  in_full.recipe.detail = Detail::kOutlines;
  if (jpeg_.empty()) {
    frame_->found = sizer.measure({raster_, frame_->region, pixels_}, in_full.recipe).at(0);
    frame_->fates.resize(frame_->found.particles.size());
    jpeg_ = jpeg_of(to_grey(raster_, pixels_, config.recipe.bits), raster_);
  }
  v1::Picture& picture = *view.mutable_picture();
  set_time(*picture.mutable_time(), frame_->time);
  *picture.mutable_frame() = frame_->describe(in_full);
  auto& particles = *picture.mutable_frame()->mutable_particles();
  if (particles.size() > kMostOutlines) particles.DeleteSubrange(kMostOutlines, particles.size() - kMostOutlines);
  picture.set_width(raster_.width);
  picture.set_height(raster_.height);
  picture.set_jpeg(jpeg_);
}

}  // namespace millwatch::images
