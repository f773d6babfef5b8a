#include <fmt/core.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "daemon/files/images/image_file.hpp"
#include "pipeline/core/errors.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

/// Above the largest frame.
constexpr tmsize_t kMostBlockBytes = 256 << 20;

class Tiff final : public ImageFile {
 public:
  explicit Tiff(const std::filesystem::path& path) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostBlockBytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note, &warning_);
    // Not mapped, so that a long stack does not stay in memory.
    tiff_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
    check(tiff_ != nullptr);
    survey();
  }

  int pages() const override { return static_cast<int>(offsets_.size()) + (break_.empty() ? 0 : 1); }

  Picture read() override {
    if (next_ == offsets_.size()) throw InputError(break_);
    error_.clear();
    check(TIFFSetSubDirectory(tiff_.get(), offsets_[next_++]) != 0);
    warning_.clear();
    const int bits = field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const int channels = field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const int colours = field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    const int format = field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if ((format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) || (bits > 8 && bits != 16)) {
      throw InputError(fmt::format("this TIFF image has {}-bit {} samples; save it with unsigned ones of 8 or 16 bits",
                                   bits,
                                   format == SAMPLEFORMAT_IEEEFP ? "floating-point"
                                   : format == SAMPLEFORMAT_INT  ? "signed"
                                                                 : "integer"));
    }
    const bool grey = colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_MINISWHITE;
    if (channels > (grey ? 2 : 4) || field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) {
      throw InputError("this TIFF page holds several images; save each as a page of its own, in grey or RGB");
    }
    Picture picture = bits >= 8 && (grey || (colours == PHOTOMETRIC_RGB && channels >= 3))
                          ? read_samples(channels, bits / 8)
                          : read_converted();
    check_strips();
    // Some codecs make up what is missing, and only warn.
    check(error_.empty() && (warning_.empty() || field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_LZW));
    return picture;
  }

 private:
  static int note(TIFF*, void* message, const char*, const char* format, va_list arguments) {
    std::array<char, 200> text{};
    (void)std::vsnprintf(text.data(), text.size(), format, arguments);
    if (auto& first = *static_cast<std::string*>(message); first.empty()) first = printable(text.data(), text.size());
    return 1;
  }

  std::string damage() const {
    return fmt::format("this TIFF image is cut short, damaged or of a rare kind ({})",
                       error_.empty() ? warning_ : error_);
  }

  void check(bool sound) const {
    if (!sound) throw InputError(damage());
  }

  template <class Value>
  Value field(std::uint32_t tag, Value value = 0) const {
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  /// In ImageJ's description of a stack, or else 0.
  unsigned long stated_images() const {
    constexpr std::string_view kKey = "\nimages=";
    const char* text = "";
    TIFFGetField(tiff_.get(), TIFFTAG_IMAGEDESCRIPTION, &text);
    const std::string description = text;
    const std::size_t at = description.find(kKey);
    return at == std::string::npos ? 0 : std::strtoul(&description[at + kKey.size()], nullptr, 10);
  }

  void survey() {
    const unsigned long images = stated_images();
    for (bool more = true; more;) {
      // Thumbnails and masks are no frames.
      if ((field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0)
        offsets_.push_back(TIFFCurrentDirOffset(tiff_.get()));
      error_.clear();
      warning_.clear();
      if (TIFFLastDirectory(tiff_.get()) != 0) break;
      if (more = TIFFReadDirectory(tiff_.get()) != 0; !more) break_ = damage();
    }
    if (!break_.empty()) return;
    if (offsets_.empty()) throw InputError("this TIFF file has only thumbnails");
    // ImageJ lists only the first page of a very large stack.
    if (images > offsets_.size())
      break_ = fmt::format("this stack has {} images, but lists only {}; save it in parts, or as BigTIFF", images,
                           offsets_.size());
  }

  /// libtiff reads an uncompressed strip at full length from its offset, even if it was never written.
  void check_strips() const {
    TIFF* tiff = tiff_.get();
    if (TIFFIsTiled(tiff) != 0 || field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_NONE) return;
    const auto height = field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    const auto rows = field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP);
    for (std::uint32_t strip = 0, top = 0; strip < TIFFNumberOfStrips(tiff); ++strip) {
      if (TIFFGetStrileOffset(tiff, strip) == 0 ||
          TIFFGetStrileByteCount(tiff, strip) < TIFFVStripSize64(tiff, std::min(rows, height - top))) {
        throw InputError(fmt::format("this TIFF image is cut short or damaged from row {}", top));
      }
      top = rows < height - top ? top + rows : 0;  // the next plane starts at the top again
    }
  }

  Picture blank(int channels, int sample_bytes) const {
    return Picture::blank(field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), field<std::uint32_t>(TIFFTAG_IMAGELENGTH), channels,
                          sample_bytes);
  }

  /// From strips or tiles, with the channels side by side or one after the other.
  Picture read_samples(int channels, int sample_bytes) {
    Picture picture = blank(channels, sample_bytes);
    TIFF* tiff = tiff_.get();
    const std::size_t width = picture.raster.width;
    const std::size_t height = picture.raster.height;
    const bool tiled = TIFFIsTiled(tiff) != 0;
    const std::size_t block_width = tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : width;
    const std::size_t block_height = field<std::uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
    const int planes = field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? channels : 1;
    const std::size_t pixel_bytes = channels * sample_bytes;
    const std::size_t part = pixel_bytes / planes;
    const tmsize_t block_bytes = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    // Tiles may overhang the image, but not so far that reading them is out of all proportion.
    check(block_bytes > 0 && block_bytes <= kMostBlockBytes &&
          (!tiled || (block_width <= width + 4096 && block_height <= height + 4096)));

    std::vector<std::byte> block(block_bytes);
    for (int plane = 0; plane < planes; ++plane) {
      for (std::size_t top = 0; top < height; top += block_height) {
        for (std::size_t left = 0; left < width; left += block_width) {
          const std::size_t rows = std::min(block_height, height - top);
          const tmsize_t got =
              tiled ? TIFFReadTile(tiff, block.data(), left, top, 0, plane)
                    : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block.data(), block_bytes);
          check(std::cmp_greater_equal(got, rows * block_width * part));
          for (std::size_t y = 0; y < rows; ++y) {
            const std::byte* from = &block[y * block_width * part];
            std::byte* to = &picture.pixels[((top + y) * width + left) * pixel_bytes + plane * part];
            const std::size_t columns = std::min(block_width, width - left);
            if (planes == 1) std::memcpy(to, from, columns * part);
            for (std::size_t x = 0; planes > 1 && x < columns; ++x)
              std::memcpy(to + x * pixel_bytes, from + x * part, part);
          }
        }
      }
    }
    if (field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) == PHOTOMETRIC_MINISWHITE) {
      for (std::byte& byte : picture.pixels) byte = ~byte;
    }
    return picture;
  }

  /// Palettes, single bits and other colour spaces.
  Picture read_converted() {
    Picture picture = blank(4, 1);
    check(TIFFReadRGBAImageOriented(tiff_.get(), picture.raster.width, picture.raster.height,
                                    reinterpret_cast<std::uint32_t*>(picture.pixels.data()),
                                    field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) != 0);
    return picture;
  }

  /// The first of each since they were cleared.
  std::string error_;
  std::string warning_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
  std::vector<std::uint64_t> offsets_;
  std::size_t next_ = 0;
  /// Why the pages after those cannot be reached, or "".
  std::string break_;
};

}  // namespace

std::unique_ptr<ImageFile> open_tiff(const std::filesystem::path& path) { return std::make_unique<Tiff>(path); }

}  // namespace millwatch::files
