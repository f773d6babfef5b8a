#include <fmt/core.h>
#include <turbojpeg.h>

#include "daemon/files/images/image_file.hpp"
#include "pipeline/core/errors.hpp"

namespace millwatch::files {
namespace {

/// Above the largest frame in colour, uncompressed.
constexpr std::uintmax_t kMostBytes = 256 << 20;

class Jpeg final : public ImageFile {
 public:
  Jpeg(File file, std::uintmax_t bytes) : file_(std::move(file)), bytes_(bytes) {}

  Picture read() override {
    if (bytes_ > kMostBytes) throw InputError(fmt::format("a JPEG image may take up to {} MiB", kMostBytes >> 20));
    std::vector<unsigned char> data(bytes_);
    data.resize(std::fread(data.data(), 1, data.size(), file_.get()));
    const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
    const auto check = [&](int status) {
      if (status != 0)
        throw InputError(
            fmt::format("this JPEG image is cut short, damaged or not of 8 bits ({})", tjGetErrorStr2(decoder.get())));
    };
    int width = 0;
    int height = 0;
    int subsampling = 0;
    int colours = 0;
    check(tjDecompressHeader3(decoder.get(), data.data(), data.size(), &width, &height, &subsampling, &colours));
    if (colours == TJCS_CMYK || colours == TJCS_YCCK)
      throw InputError("this JPEG image is in CMYK; save it in grey or RGB");
    const bool grey = colours == TJCS_GRAY;
    Picture picture = Picture::blank(width, height, grey ? 1 : 3, 1);
    // What is missing of a file is only a warning, and would be painted grey.
    check(tjDecompress2(decoder.get(), data.data(), data.size(),
                        reinterpret_cast<unsigned char*>(picture.pixels.data()), width, 0, height,
                        grey ? TJPF_GRAY : TJPF_RGB, TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
    return picture;
  }

 private:
  File file_;
  std::uintmax_t bytes_;
};

}  // namespace

std::unique_ptr<ImageFile> open_jpeg(File file, std::uintmax_t bytes) {
  return std::make_unique<Jpeg>(std::move(file), bytes);
}

}  // namespace millwatch::files
