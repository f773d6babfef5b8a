#pragma once

#include <array>
#include <climits>
#include <random>

#include "daemon/files/images/image_file.hpp"

namespace millwatch::demo {

struct CrystalliserOptions {
  std::uint64_t seed = 1;
  int width = 640;
  int height = 480;
  /// In view, on average.
  double crystals = 8;
  /// The median diameter in pixels is the first until one frame, and grows evenly to the second by another.
  double first_d50 = 30;
  double last_d50 = 30;
  int grows_from = 0;
  int grows_until = 1;
  /// The frames in which a crystal sits on the window.
  int stuck_from = INT_MAX;
  int stuck_until = INT_MAX;
};

/// A probe's view of a stirred batch: blocky crystals with bright rims, under uneven light and noise. They lie
/// anywhere, on each other and across the border too, and their diameters are log-normal.
class Crystalliser {
 public:
  explicit Crystalliser(const CrystalliserOptions& options);

  /// In 8-bit grey.
  files::Picture next();
  /// The truth, by number, in pixels.
  double d50_at(double frame) const;

 private:
  struct Crystal {
    double x;
    double y;
    double diameter;
    /// Length over width.
    double elongation;
    double angle;
    double contrast;
  };

  void draw(const Crystal& crystal);

  CrystalliserOptions options_;
  std::mt19937_64 random_;
  int frame_ = 0;
  std::vector<float> light_;
  /// What the crystals add to it.
  std::vector<float> glow_;
  std::array<float, 256> noise_{};
};

}  // namespace millwatch::demo
