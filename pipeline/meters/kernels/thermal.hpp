#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "pipeline/core/portable.hpp"

namespace millwatch::meters {

inline constexpr int kTemperatureBins = 40;
inline constexpr double kColdest = -10;
inline constexpr double kBinWidth = 1.125;
inline constexpr int kLeastBinHours = 20;
/// The 10th percentile, which is the base load, and the 90th.
inline constexpr int kCurves = 2;

MILLWATCH_PORTABLE constexpr double centre_of(int bin) { return kColdest + (bin + 0.5) * kBinWidth; }

/// The slots of each bin of outdoor temperature. It is the same for all meters.
struct ThermalPlan {
  /// By slot, in Celsius.
  explicit ThermalPlan(std::span<const double> temperatures);

  /// Bin by bin.
  std::vector<std::uint16_t> slots;
  /// Of each bin in those, and of the end.
  std::vector<int> starts;
};

struct Cubic {
  double coefficients[4];
  double sse;
  double slope_cold;
  double slope_hot;
};

struct ThreeLines {
  double value_at_knot1;
  double slope_cold;
  double slope_mid;
  double slope_hot;
  double sse;
  float knot1;
  float knot2;
};

struct Thermal {
  static constexpr int kLeastForCubic = 4;
  static constexpr int kLeastForLines = 10;

  /// 0 for a bin that has too few.
  std::uint16_t hours[kTemperatureBins];
  float percentiles[kCurves][kTemperatureBins];
  /// These are 0 with too few bins.
  Cubic cubics[kCurves];
  ThreeLines lines[kCurves];
};

/// Integers in the order of the readings, so that a percentile is found by halving a range, without sorting.
inline constexpr std::int32_t kMissingKey = INT32_MAX;

MILLWATCH_PORTABLE inline std::int32_t key_of(float reading) {
  std::int32_t bits = 0;
  std::memcpy(&bits, &reading, sizeof bits);
  const std::int32_t size = bits & INT32_MAX;
  return size > 0x7F800000 ? kMissingKey : bits < 0 ? -size : size;
}

MILLWATCH_PORTABLE inline float reading_of(std::int32_t key) {
  const std::int32_t bits = key < 0 ? -key | INT32_MIN : key;
  float reading = 0;
  std::memcpy(&reading, &bits, sizeof bits);
  return reading;
}

/// Closes in on a key that parts the two readings between which a percentile lies.
struct PercentileSearch {
  /// The keys of the valid hours run from `least` to `most`.
  MILLWATCH_PORTABLE PercentileSearch(int curve, int hours, std::int32_t least, std::int32_t most)
      : tenths((curve == 0 ? 1 : 9) * (hours - 1)), low(least), high(most), up_to_high(hours) {}

  MILLWATCH_PORTABLE bool done() const { return low == high; }
  MILLWATCH_PORTABLE std::int32_t probe() const {
    return low + static_cast<std::int32_t>((static_cast<std::uint32_t>(high) - static_cast<std::uint32_t>(low)) / 2);
  }

  /// With the number of keys at or below probe().
  MILLWATCH_PORTABLE void narrow(int up_to_probe) {
    const std::int32_t middle = probe();
    const bool enough = up_to_probe >= wanted();
    low = done() || up_to_probe == wanted() ? middle : enough ? low : middle + 1;
    high = enough ? middle : high;
    up_to_high = enough ? up_to_probe : up_to_high;
  }

  /// When done: from the greatest key at or below probe(), and the least above it.
  MILLWATCH_PORTABLE float result(std::int32_t below, std::int32_t above) const {
    const double lower = reading_of(below);
    if (up_to_high > wanted()) return static_cast<float>(lower);  // the two are equal
    return static_cast<float>(lower + (tenths % 10) * (reading_of(above) - lower) / 10);
  }

  MILLWATCH_PORTABLE int wanted() const { return tenths / 10 + 1; }

  /// The percentile's place among the sorted readings.
  int tenths;
  std::int32_t low;
  std::int32_t high;
  int up_to_high;
};

}  // namespace millwatch::meters
