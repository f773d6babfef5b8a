#pragma once

#include <cmath>

#include "pipeline/core/portable.hpp"

/// Textbook PCA's 99% limits (docs/faults.md). Eigenvalues are those of a correlation matrix, the largest first.
namespace millwatch::sensors {

/// Hotelling's, for a new row, after a fit on more rows than components.
double t2_limit(double components, double rows);

/// The fewest that hold this share of the variance.
MILLWATCH_PORTABLE inline int count_components(const double* eigenvalues, int count, double variance) {
  double total = 0;
  for (int i = 0; i < count; ++i) total += eigenvalues[i];
  int kept = 0;
  for (double sum = 0; kept < count && sum / total < variance; ++kept) sum += eigenvalues[kept];
  return kept;
}

/// Jackson and Mudholkar's, from the eigenvalues that are left over. Where that fails, as when one of them stands far
/// above many others, it is Box's scaled chi-square.
MILLWATCH_PORTABLE inline double q_limit(const double* rest, int count) {
  constexpr double kNormal99 = 2.3263478740408408;
  // Of duplicated tags only rounding is left over, which must not alarm.
  constexpr double kLeast = 1e-8;
  double sum = 0;
  double squares = 0;
  double cubes = 0;
  for (int i = 0; i < count; ++i) {
    const double value = fmax(rest[i], 0.0);
    sum += value;
    squares += value * value;
    cubes += value * value * value;
  }
  if (sum < kLeast / 100) return kLeast;
  double h = 1 - 2 * sum * cubes / (3 * squares * squares);
  if (h <= 1e-6) h = 1.0 / 3;
  const double base = kNormal99 * sqrt(2 * squares) * h / sum + 1 + squares * h * (h - 1) / (sum * sum);
  return fmax(sum * pow(base, 1 / h), kLeast);
}

}  // namespace millwatch::sensors
