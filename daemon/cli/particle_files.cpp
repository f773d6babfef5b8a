#include "daemon/cli/particle_files.hpp"

#include <fmt/core.h>

#include <cstring>

#include "daemon/files/images/image_file.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/images/sizer/shape.hpp"

namespace millwatch::cli {
namespace {

using Colour = std::array<std::uint8_t, 3>;

// These stay apart for the colour-blind.
constexpr Colour kCounted{255, 220, 0};
constexpr Colour kStuck{255, 0, 160};
constexpr Colour kRegion{0, 150, 255};

}  // namespace

ParticleTable::ParticleTable(const std::filesystem::path& file)
    : out_(file,
           "frame,name,condition,particle,x,y,unit,area,diameter,max_feret,min_feret,max_chord,aspect_ratio,stuck") {}

void ParticleTable::add(std::uint64_t number, const v1::Frame& frame) {
  int particle = 0;
  for (const v1::Particle& p : frame.particles()) {
    out_.add(fmt::format("{},{},{},{},{:.2f},{:.2f},{},{:.8g},{:.6g},{:.6g},{:.6g},{:.6g},{:.4f},{:d}", number,
                         csv_text(frame.name()), v1::Frame::Condition_Name(frame.condition()), ++particle, p.x(), p.y(),
                         frame.unit(), p.area(), p.diameter(), p.max_feret(), p.min_feret(), p.max_chord(),
                         p.aspect_ratio(), p.stuck()));
  }
}

OutlineFolder::OutlineFolder(std::filesystem::path folder, const images::ImageConfig& config)
    : folder_(std::move(folder)), config_(config) {
  std::error_code error;
  create_directories(folder_, error);
  if (error) throw InputError(fmt::format("cannot make the folder {}: {}", folder_.string(), error.message()));
}

void OutlineFolder::add(std::uint64_t number, const v1::Frame& frame, const images::Raster& raster,
                        std::span<const std::byte> pixels) const {
  const std::vector<std::byte> grey = images::to_grey(raster, pixels, config_.recipe.bits);
  files::Picture picture = files::Picture::blank(raster.width, raster.height, 3, 1);
  for (std::size_t i = 0; i < picture.pixels.size(); ++i) picture.pixels[i] = grey[i / 3];
  const auto paint = [&](int x, int y, const Colour& colour) {
    std::memcpy(&picture.pixels[3 * (y * raster.width + x)], colour.data(), 3);
  };

  if (const std::optional<images::Box>& box = config_.region) {
    for (int x = box->x; x < box->x + box->width; ++x) {
      for (const int y : {box->y, box->y + box->height - 1}) paint(x, y, kRegion);
    }
    for (int y = box->y; y < box->y + box->height; ++y) {
      for (const int x : {box->x, box->x + box->width - 1}) paint(x, y, kRegion);
    }
  }
  for (const v1::Particle& particle : frame.particles()) {
    auto x = static_cast<int>(particle.outline().x());
    auto y = static_cast<int>(particle.outline().y());
    for (const char step : particle.outline().steps()) {
      paint(x += images::sizer::step_x(step), y += images::sizer::step_y(step), particle.stuck() ? kStuck : kCounted);
    }
  }
  // The number keeps pages, and files of one name, apart and in order.
  const std::string stem = printable(std::filesystem::path(frame.name()).stem().string(), 200);
  files::write_png(picture, folder_ / fmt::format("{:06}-{}.png", number, stem));
}

}  // namespace millwatch::cli
