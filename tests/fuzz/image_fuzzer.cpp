// Any bytes, as an image file. Each page must be measured, or refused with an InputError.
#include "daemon/files/images/image_file.hpp"
#include "pipeline/core/errors.hpp"
#include "tests/fuzz/input_file.hpp"

namespace {

using namespace millwatch;

void measure(const files::Picture& picture, std::size_t seed) {
  const images::Box all{0, 0, picture.raster.width, picture.raster.height};
  if (all.area() > 10000) return;  // the time is better spent on more files
  const images::Recipe recipe{static_cast<images::Method>(seed % 2), images::Detail::kOutlines, 16, 1, 0, 0, 9};
  images::cpu_sizer()->measure({picture.raster, all, picture.pixels}, recipe);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const auto file = files::ImageFile::open(fuzz::input_file(data, size));
  for (int page = 0; page < file->pages(); ++page) measure(file->read(), size);
  return 0;
} catch (const InputError&) {
  return 0;
}
