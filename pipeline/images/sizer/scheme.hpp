// The rules for single pixels, which both back ends follow.
#pragma once

#include "pipeline/core/portable.hpp"
#include "pipeline/images/sizer.hpp"

namespace millwatch::images::sizer {

/// The score above which kRefined takes a pixel to be no background.
inline constexpr float kCoarseThreshold = 5;
/// The background is the mean of a window that reaches this far to each side, and the peak contrast the most in one.
inline constexpr int kBackgroundReach = 64;
inline constexpr int kPeakReach = 3;
/// Smoothed values are 16 times the grey.
inline constexpr int kContrastLevels = 16 * 255 + 1;
/// Farther than any two pixels of a row or column are apart.
inline constexpr int kFar = 2 * kLongestSide - 1;

template <int kChannels, int kBytes>
MILLWATCH_PORTABLE inline int grey_of(const std::uint8_t* pixel, int bits) {
  const auto sample = [&](int i) -> int { return kBytes == 1 ? pixel[i] : pixel[2 * i] | pixel[2 * i + 1] << 8; };
  int grey = sample(0);
  if constexpr (kChannels >= 3) grey = (299 * grey + 587 * sample(1) + 114 * sample(2) + 500) / 1000;
  if constexpr (kBytes == 2) grey = grey >> (bits - 8) > 255 ? 255 : grey >> (bits - 8);
  return grey;
}

/// Calls `work.operator()<channels, sample_bytes>()`.
template <int kChannels = 4, class Work>
void with_layout(const Raster& raster, Work work) {
  if constexpr (kChannels > 1) {
    if (raster.channels < kChannels) return with_layout<kChannels - 1>(raster, work);
  }
  raster.sample_bytes == 1 ? work.template operator()<kChannels, 1>() : work.template operator()<kChannels, 2>();
}

/// A fingerprint is the sum of these, which may be added in any order.
MILLWATCH_PORTABLE inline unsigned fingerprint_of(unsigned index, unsigned grey) {
  const unsigned mixed = (index + 1) * 0x9E3779B1U;
  return ((mixed ^ mixed >> 15) | 1) * (grey + 1);
}

/// The features of a 3 x 3 window as integers, so that windows with the same values give the very same.
/// The score standardises each feature, so sqrt(spread) stands in for the standard deviation, and -log(alike) for
/// the entropy.
struct WindowFeatures {
  int range;
  /// 9 sum(v²) - sum(v)².
  int spread;
  /// The product, over the nine pixels, of the number that equal each.
  int alike;
};

/// `Grey` is the narrowest type that the processor works well with.
template <class Grey>
MILLWATCH_PORTABLE inline __attribute__((always_inline)) WindowFeatures window_features(const Grey (&v)[9]) {
  Grey equal[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
  Grey least = v[0];
  Grey most = v[0];
  int sum = 0;
  int squares = 0;
  MILLWATCH_UNROLL
  for (int i = 0; i < 9; ++i) {
    least = v[i] < least ? v[i] : least;
    most = v[i] > most ? v[i] : most;
    sum += v[i];
    squares += v[i] * v[i];
    MILLWATCH_UNROLL
    for (int j = 0; j < i; ++j) {
      const Grey same = v[i] == v[j] ? 1 : 0;
      equal[i] += same;
      equal[j] += same;
    }
  }
  const auto pair = [&](int i) -> int { return static_cast<Grey>(equal[i] * equal[i + 1]); };
  return {static_cast<Grey>(most - least), 9 * squares - sum * sum,
          (pair(0) * pair(2)) * (pair(4) * pair(6)) * equal[8]};
}

/// The contrast that a pixel of the mask must exceed.
MILLWATCH_PORTABLE inline int least_contrast(int noise) { return 3 * noise > 32 ? 3 * noise : 32; }
/// This puts the outline near half of the local step.
MILLWATCH_PORTABLE inline bool near_peak(int contrast, int peak) { return 20 * contrast > 9 * peak; }

/// Orders pixels by their depth, which is the squared distance to the outside, and then the earlier one first.
/// It orders the passes out of a basin too, by their depth and the peak that they lead to.
MILLWATCH_PORTABLE inline unsigned long long rank_of(unsigned depth, int pixel) {
  return static_cast<unsigned long long>(depth) << 32 | ~static_cast<unsigned>(pixel);
}
MILLWATCH_PORTABLE inline int pixel_of(unsigned long long rank) {
  return static_cast<int>(~static_cast<unsigned>(rank));
}
MILLWATCH_PORTABLE inline bool joins_over(unsigned long long pass, unsigned long long peak_depth) {
  return 4 * (pass >> 32) >= 3 * peak_depth;
}

}  // namespace millwatch::images::sizer
