#include "daemon/files/images/image_file.hpp"

#include <cstring>

#include "pipeline/images/seen_frame.hpp"

namespace millwatch::files {

Picture Picture::blank(std::uint64_t width, std::uint64_t height, int channels, int sample_bytes) {
  images::check_size(width, height);
  const images::Raster raster{static_cast<int>(width), static_cast<int>(height), channels, sample_bytes};
  return {raster, std::vector<std::byte>(raster.bytes())};
}

v1::Header Picture::header() const {
  v1::Header header;
  v1::Images& images = *header.mutable_images();
  images.set_width(raster.width);
  images.set_height(raster.height);
  images.set_channels(raster.channels);
  images.set_type(raster.sample_bytes == 1 ? v1::UINT8 : v1::UINT16);
  images.set_count(pixels.size() / raster.bytes());
  return header;
}

std::unique_ptr<ImageFile> ImageFile::open(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) throw InputError("it cannot be read as a file: " + error.message());
  if (bytes == 0) throw InputError("it is empty");
  File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw InputError(std::string("it cannot be read: ") + std::strerror(errno));

  std::string start(4, '\0');
  start.resize(std::fread(start.data(), 1, start.size(), file.get()));
  if (std::fseek(file.get(), 0, SEEK_SET) != 0)
    throw InputError(std::string("it cannot be read: ") + std::strerror(errno));
  if (start == "\x89PNG") return open_png(std::move(file));
  if (start.starts_with("\xFF\xD8")) return open_jpeg(std::move(file), bytes);
  if (start.starts_with("II") || start.starts_with("MM")) return open_tiff(path);
  throw InputError("it is no PNG, JPEG or TIFF image; save it as one of these");
}

}  // namespace millwatch::files
