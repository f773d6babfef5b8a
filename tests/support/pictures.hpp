#pragma once

#include <functional>
#include <random>

#include "daemon/config/config.hpp"
#include "daemon/files/images/image_file.hpp"

namespace millwatch::test {

using files::Picture;

/// In 8-bit grey, with the values kept within range.
inline Picture paint(int width, int height, const std::function<double(int x, int y)>& grey) {
  Picture picture = Picture::blank(width, height, 1, 1);
  for (int i = 0; i < width * height; ++i) {
    picture.pixels[i] = static_cast<std::byte>(std::lround(std::clamp(grey(i % width, i / width), 0.0, 255.0)));
  }
  return picture;
}

struct Disc {
  double x;
  double y;
  double diameter;
};

/// Of grey 160 on 100, with noise.
inline Picture discs(int width, int height, const std::vector<Disc>& all, std::uint64_t seed = 1, double noise = 1.5) {
  std::mt19937_64 random(seed);
  return paint(width, height, [&](int x, int y) {
    const auto covers = [&](const Disc& d) {
      return 4 * ((x - d.x) * (x - d.x) + (y - d.y) * (y - d.y)) <= d.diameter * d.diameter;
    };
    return (std::ranges::any_of(all, covers) ? 160 : 100) + noise * (static_cast<double>(random() % 1024) / 300 - 1.7);
  });
}

inline images::Frames whole(const Picture& picture) {
  return {picture.raster, {0, 0, picture.raster.width, picture.raster.height}, picture.pixels};
}

inline Picture read_picture(const std::filesystem::path& file) { return files::ImageFile::open(file)->read(); }

/// The settings of the stream "probe" from "KEY=VALUE" texts.
inline StreamConfig camera_config(const std::vector<std::string>& assignments = {}) {
  StreamConfig config("probe", find_kind("images", ""));
  for (const std::string& assignment : assignments) config.assign(assignment);
  config.check();
  return config;
}

}  // namespace millwatch::test
