#include "daemon/config/background.hpp"

#include <fmt/core.h>

#include "daemon/files/images/image_file.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/images/image_settings.hpp"

namespace millwatch {

void resolve_background(Settings& settings) try {
  if (!settings.has(images::kBackground)) return;
  const auto file = files::ImageFile::open(settings.text(images::kBackground));
  const files::Picture picture = file->read();
  if (file->pages() > 1) throw InputError("it has several pages; save one of them by itself");
  images::calibrate(picture.raster, picture.pixels, settings);
} catch (const InputError& error) {
  throw settings.error(
      images::kBackground,
      fmt::format("background {}: {}", printable(settings.text(images::kBackground), 400), error.what()));
}

}  // namespace millwatch
