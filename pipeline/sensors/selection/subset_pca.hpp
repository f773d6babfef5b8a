#pragma once

#include "pipeline/core/algebra.hpp"
#include "pipeline/sensors/selection/subset_scorer.hpp"

namespace millwatch::sensors::selection {

/// A subset's textbook PCA, from its part of the correlation matrix.
struct SubsetPca {
  SubsetPca(const SubsetTrial& trial, const Subset& subset);

  Indices tags;
  Index components = 0;
  /// A column for each axis, scaled so that a row's squared projections on the components add up to T2 over its limit,
  /// and those on the rest to Q over its limit.
  Matrix weights;
};

}  // namespace millwatch::sensors::selection
