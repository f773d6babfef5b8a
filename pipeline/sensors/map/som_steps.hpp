#pragma once

#include <cmath>
#include <cstdint>

#include "pipeline/core/portable.hpp"
#include "pipeline/sensors/map/som.hpp"

/// The arithmetic that both back ends must do alike.
namespace millwatch::sensors::map {

MILLWATCH_PORTABLE inline std::int64_t fixed_point(float value) {
  return static_cast<std::int64_t>(value * kMapSumScale);
}

/// The Gaussian is a product, so it spreads along the grid's rows and then along its columns. This is one such pass
/// over the `length` values that are `stride` apart, as seen from the one at `place`.
template <class Value>
MILLWATCH_PORTABLE double spread(const Value* line, int stride, int length, int place, const double* reach) {
  double sum = 0;
  for (int i = 0; i < length; ++i) sum = fma(reach[abs(i - place)], static_cast<double>(line[i * stride]), sum);
  return sum;
}

/// A unit that no row reaches stays where it is.
MILLWATCH_PORTABLE inline float batch_weight(double sum, double count, float old) {
  return count > 1e-200 ? static_cast<float>(sum / count) : old;
}

MILLWATCH_PORTABLE inline float online_pull(const SomEpoch& epoch, int dx, int dy) {
  // Less moves no weight, and would make slow subnormal numbers.
  const double pull = epoch.reach[abs(dx)] * epoch.reach[abs(dy)] * epoch.rate;
  return pull < 1e-12 ? 0 : static_cast<float>(pull);
}

}  // namespace millwatch::sensors::map
