#include <fmt/core.h>
#include <spng.h>

#include <cstring>

#include "daemon/files/images/image_file.hpp"
#include "pipeline/core/errors.hpp"

namespace millwatch::files {
namespace {

using Context = std::unique_ptr<spng_ctx, void (*)(spng_ctx*)>;

/// For text and colour profiles, which are compressed too.
constexpr std::size_t kMostChunkBytes = 64 << 20;

void check(int status) {
  if (status == SPNG_IO_EOF) throw InputError("this PNG image is cut short");
  if (status != 0) throw InputError(fmt::format("this PNG image is damaged ({})", spng_strerror(status)));
}

/// The decoder would give the first frame, and pass over the others.
void refuse_animation(spng_ctx* context) {
  std::uint32_t count = 0;
  const int status = spng_get_unknown_chunks(context, nullptr, &count);
  if (status == SPNG_ECHUNKAVAIL) return;
  check(status);
  std::vector<spng_unknown_chunk> chunks(count);
  check(spng_get_unknown_chunks(context, chunks.data(), &count));
  for (const spng_unknown_chunk& chunk : chunks) {
    if (std::memcmp(chunk.type, "acTL", 4) == 0)
      throw InputError("this PNG image is animated; save its frames as files of their own, or as pages of a TIFF");
  }
}

class Png final : public ImageFile {
 public:
  explicit Png(File file) : file_(std::move(file)) {}

  Picture read() override {
    const Context context(spng_ctx_new(0), spng_ctx_free);
    check(spng_set_chunk_limits(context.get(), kMostChunkBytes, kMostChunkBytes));
    check(spng_set_option(context.get(), SPNG_KEEP_UNKNOWN_CHUNKS, 1));
    check(spng_set_png_file(context.get(), file_.get()));
    spng_ihdr header{};
    check(spng_get_ihdr(context.get(), &header));
    refuse_animation(context.get());
    const int type = header.color_type;
    const bool expand = type == SPNG_COLOR_TYPE_INDEXED || header.bit_depth < 8;
    const int channels =
        ((type & SPNG_COLOR_TYPE_TRUECOLOR) != 0 ? 3 : 1) + ((type & SPNG_COLOR_TYPE_GRAYSCALE_ALPHA) != 0 ? 1 : 0);
    Picture picture =
        Picture::blank(header.width, header.height, expand ? 3 : channels, header.bit_depth == 16 ? 2 : 1);
    check(spng_decode_image(context.get(), picture.pixels.data(), picture.pixels.size(),
                            expand ? SPNG_FMT_RGB8 : SPNG_FMT_PNG, 0));
    // The checksum of the last pixels comes after them.
    check(spng_decode_chunks(context.get()));
    return picture;
  }

 private:
  File file_;
};

}  // namespace

std::unique_ptr<ImageFile> open_png(File file) { return std::make_unique<Png>(std::move(file)); }

void write_png(const Picture& picture, const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "wb"), std::fclose);
  const Context context(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  spng_ihdr header{.width = static_cast<std::uint32_t>(picture.raster.width),
                   .height = static_cast<std::uint32_t>(picture.raster.height),
                   .bit_depth = 8,
                   .color_type = static_cast<std::uint8_t>(picture.raster.channels == 1 ? SPNG_COLOR_TYPE_GRAYSCALE
                                                                                        : SPNG_COLOR_TYPE_TRUECOLOR)};
  if (!file || spng_set_png_file(context.get(), file.get()) != 0 || spng_set_ihdr(context.get(), &header) != 0 ||
      spng_set_option(context.get(), SPNG_IMG_COMPRESSION_LEVEL, 1) != 0 ||
      spng_set_option(context.get(), SPNG_FILTER_CHOICE, SPNG_FILTER_CHOICE_SUB) != 0 ||
      spng_encode_image(context.get(), picture.pixels.data(), picture.pixels.size(), SPNG_FMT_PNG,
                        SPNG_ENCODE_FINALIZE) != 0 ||
      std::fflush(file.get()) != 0) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  }
}

}  // namespace millwatch::files
