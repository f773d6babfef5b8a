#include "daemon/demo/crystalliser.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace millwatch::demo {
namespace {

/// Of the diameters' logarithm.
constexpr double kSpread = 0.18;
constexpr double kNoise = 2;
/// In pixels: how far the optics blur an edge, and the radius of a corner.
constexpr double kBlur = 2;
constexpr double kCorner = 3;
/// Crystals whose centres are this far outside the frame may still reach into it.
constexpr double kMargin = 60;

}  // namespace

Crystalliser::Crystalliser(const CrystalliserOptions& options)
    : options_(options), random_(options.seed), light_(options.width * options.height), glow_(light_.size()) {
  for (std::size_t i = 0; i < light_.size(); ++i) {
    const auto [row, column] = std::div(static_cast<int>(i), options.width);
    const double x = 1.0 * column / options.width - 0.4;
    const double y = 1.0 * row / options.height - 0.55;
    light_[i] = static_cast<float>(105 - 40 * (x * x + y * y));
  }
  for (float& value : noise_) value = static_cast<float>(std::normal_distribution(0.0, kNoise)(random_));
}

double Crystalliser::d50_at(double frame) const {
  const double grown = (frame - options_.grows_from) / (options_.grows_until - options_.grows_from);
  return std::lerp(options_.first_d50, options_.last_d50, std::clamp(grown, 0.0, 1.0));
}

files::Picture Crystalliser::next() {
  const double width = options_.width;
  const double height = options_.height;
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random_); };
  std::ranges::fill(glow_, 0.0F);
  const double expected = options_.crystals * (1 + 2 * kMargin / width) * (1 + 2 * kMargin / height);
  for (int left = expected > 0 ? std::poisson_distribution(expected)(random_) : 0; left > 0; --left) {
    draw({between(-kMargin, width + kMargin), between(-kMargin, height + kMargin),
          d50_at(frame_) * std::lognormal_distribution(0.0, kSpread)(random_), between(1, 2.2),
          between(0, std::numbers::pi), between(35, 60)});
  }
  if (frame_ >= options_.stuck_from && frame_ < options_.stuck_until)
    draw({0.7 * width, 0.3 * height, 64, 1.5, 0.6, 50});
  ++frame_;

  files::Picture picture = files::Picture::blank(options_.width, options_.height, 1, 1);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < light_.size(); ++i, bits >>= 8) {
    if (i % 8 == 0) bits = random_();
    picture.pixels[i] = static_cast<std::byte>(static_cast<int>(light_[i] + glow_[i] + noise_[bits % 256]));
  }
  return picture;
}

/// A rectangle with round corners, and the area of a circle of its diameter.
void Crystalliser::draw(const Crystal& crystal) {
  const double area =
      std::numbers::pi / 4 * crystal.diameter * crystal.diameter + (4 - std::numbers::pi) * kCorner * kCorner;
  const double half_width = std::sqrt(area / crystal.elongation) / 2;
  const double half_length = half_width * crystal.elongation;
  const double reach = std::hypot(half_length, half_width) + kBlur;
  const double cos = std::cos(crystal.angle);
  const double sin = std::sin(crystal.angle);
  for (int y = std::max(0, static_cast<int>(crystal.y - reach));
       y < std::min<double>(options_.height, crystal.y + reach); ++y) {
    for (int x = std::max(0, static_cast<int>(crystal.x - reach));
         x < std::min<double>(options_.width, crystal.x + reach); ++x) {
      const double along = std::abs((x - crystal.x) * cos + (y - crystal.y) * sin) - half_length + kCorner;
      const double across = std::abs((y - crystal.y) * cos - (x - crystal.x) * sin) - half_width + kCorner;
      const double depth = kCorner - (along > 0 && across > 0 ? std::hypot(along, across) : std::max(along, across));
      const double cover = std::clamp(0.5 + depth / kBlur, 0.0, 1.0);
      const double rim = std::clamp(1.5 - depth / 6, 0.6, 1.0);
      float& glow = glow_[y * options_.width + x];
      glow = std::max(glow, static_cast<float>(crystal.contrast * cover * rim));
    }
  }
}

}  // namespace millwatch::demo
