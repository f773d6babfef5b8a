#pragma once

#include <cmath>

#include "pipeline/core/portable.hpp"

namespace millwatch::meters {

inline constexpr int kHistogramBins = 10;

/// Of a meter's valid hours. All is 0 if it has none.
struct Histogram {
  double total;
  float min;
  float max;
  int counts[kHistogramBins];
};

/// Bins are cut in whole watt-hours, since rounded readings often lie right on an edge. The product is exact.
MILLWATCH_PORTABLE inline double watt_hours(float kwh) { return std::rint(1000.0 * kwh); }

/// The least reading that falls in this bin or a higher one, so that a reading takes only comparisons.
MILLWATCH_PORTABLE inline float lower_edge(float min, float max, int bin) {
  const double low = watt_hours(min);
  const double range = watt_hours(max) - low;
  if (bin == 0) return min;
  if (range == 0) return INFINITY;
  const double edge = low + std::ceil(bin * range / kHistogramBins);
  auto reading = static_cast<float>((edge - 0.5) / 1000);
  while (watt_hours(reading) >= edge) reading = nextafterf(reading, -INFINITY);
  while (watt_hours(reading) < edge) reading = nextafterf(reading, INFINITY);
  return reading;
}

}  // namespace millwatch::meters
