#pragma once

#include "pipeline/core/portable.hpp"

namespace millwatch::meters {

/// The normal equations of a small regression: the sums of the products of its columns, with the target as the last.
template <int kColumns>
struct NormalEquations {
  static constexpr int kSums = (kColumns + 1) * (kColumns + 2) / 2;

  /// The lower triangle, row by row.
  double sums[kSums] = {};

  MILLWATCH_PORTABLE double& at(int row, int column) { return sums[row * (row + 1) / 2 + column]; }

  MILLWATCH_PORTABLE void add(const double (&terms)[kColumns + 1]) {
    MILLWATCH_UNROLL
    for (int i = 0; i <= kColumns; ++i) {
      MILLWATCH_UNROLL
      for (int j = 0; j <= i; ++j) at(i, j) += terms[i] * terms[j];
    }
  }

  struct Solution {
    double coefficients[kColumns];
    /// The sum of the squared residuals.
    double sse;
    int kept;
  };

  /// By Cholesky without roots, which uses the sums up. A column is dropped, and its coefficient is 0, if the earlier
  /// ones leave no more than `least_share` of its squares unexplained.
  MILLWATCH_PORTABLE Solution solve(double least_share) {
    Solution solution{};
    double least[kColumns];
    MILLWATCH_UNROLL
    for (int j = 0; j < kColumns; ++j) least[j] = least_share * at(j, j);
    MILLWATCH_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      const bool kept = at(j, j) > least[j];
      const double inverse = kept ? 1 / at(j, j) : 0;
      solution.kept += kept ? 1 : 0;
      // From the bottom up, since each row needs the column above it undivided.
      MILLWATCH_UNROLL
      for (int i = kColumns; i > j; --i) {
        const double factor = at(i, j) * inverse;
        MILLWATCH_UNROLL
        for (int k = j + 1; k <= i; ++k) at(i, k) -= factor * at(k, j);
        at(i, j) = factor;
      }
    }
    MILLWATCH_UNROLL
    for (int j = kColumns - 1; j >= 0; --j) {
      double coefficient = at(kColumns, j);
      MILLWATCH_UNROLL
      for (int i = j + 1; i < kColumns; ++i) coefficient -= at(i, j) * solution.coefficients[i];
      solution.coefficients[j] = coefficient + 0.0;  // never -0
    }
    solution.sse = at(kColumns, kColumns) > 0 ? at(kColumns, kColumns) : 0;
    return solution;
  }
};

}  // namespace millwatch::meters
