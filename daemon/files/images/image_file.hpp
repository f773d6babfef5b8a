#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <vector>

#include "millwatch/v1/ingest.pb.h"
#include "pipeline/images/sizer.hpp"

namespace millwatch::files {

struct Picture {
  images::Raster raster;
  std::vector<std::byte> pixels;

  /// Throws InputError, before any memory is taken, if a frame may not have this size.
  static Picture blank(std::uint64_t width, std::uint64_t height, int channels, int sample_bytes);
  /// Of the message that has these pixels for its raw frame. They may be those of several frames.
  v1::Header header() const;
};

/// A PNG, JPEG or TIFF file, whatever it is called. Its errors are InputErrors that do not name it.
class ImageFile {
 public:
  static std::unique_ptr<ImageFile> open(const std::filesystem::path& path);
  virtual ~ImageFile() = default;

  /// One that is damaged counts, and so does a break that hides all later ones.
  virtual int pages() const { return 1; }
  /// Moves on to the next page, even if it throws. Samples are as they are stored: no gamma or orientation is applied.
  virtual Picture read() = 0;
};

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::unique_ptr<ImageFile> open_png(File file);
std::unique_ptr<ImageFile> open_jpeg(File file, std::uintmax_t bytes);
std::unique_ptr<ImageFile> open_tiff(const std::filesystem::path& path);

/// Of 8-bit grey or RGB. Throws if it cannot be written.
void write_png(const Picture& picture, const std::filesystem::path& path);

}  // namespace millwatch::files
