#pragma once

#include <cstdint>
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

}  // namespace millwatch::meters
