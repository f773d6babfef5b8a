#pragma once

#include "pipeline/meters/kernels/window.hpp"

namespace millwatch::meters {

/// The columns of a day's expected use: 1, Saturday, Sunday, and the degrees below and above a mild day.
inline constexpr int kDayColumns = 5;
/// Holds the 364 days that a day is held against, in whole vectors.
inline constexpr int kDayRing = 368;
/// The slots that `parx` reads before and after a row.
inline constexpr int kParxPadding = 32;
inline constexpr int kMostForMedian = 32;

/// The inner loops, for the best vector unit of this processor. `stride` is that of stride_for().
struct Loops {
  /// It fetches the next row into the cache meanwhile.
  Histogram (*histogram)(const float* row, int stride, const float* next);
  /// The row has the ring's last slots before it again. Gives kDayHours fits.
  void (*parx)(const float* row, const ParxPlan& plan, ParxFit* fits);
  /// `out` starts as zeros.
  void (*thermal)(const float* row, int hours, const ThermalPlan& plan, Thermal& out);
  PairSums (*pair)(const float* own, const float* other, int stride);
  /// kDayRing values of each. A day is left out if its value is NaN, and its columns must be 0 if it is not wanted.
  NormalEquations<kDayColumns> (*days)(const double* columns, const float* values);
  double (*median)(std::span<const double> values);
};

Loops best_loops();

}  // namespace millwatch::meters
