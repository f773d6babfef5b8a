#pragma once

#include "pipeline/core/algebra.hpp"

/// Methods in float64, straight from their definitions, for the kernels to be held against.
namespace millwatch::test {

/// The share of the rows in which textbook PCA's T2 or Q, with 95% of the variance, is over its 99% limit.
class PlainPca {
 public:
  PlainPca(const Table& training, Indices tags);
  double alarm_share(const Table& rows) const;

 private:
  Indices tags_;
  Row mean_;
  Row sd_;
  PrincipalAxes principal_;
  Index kept_ = 0;
  double t2_limit_ = 0;
  double q_limit_ = HUGE_VAL;
};

/// Trains a square map that has a row for each unit, with an epoch for each radius. Without `rates` it is the batch
/// method.
Table plain_map(const Table& rows, Table units, const std::vector<double>& radii,
                const std::vector<double>& rates = {});

double plain_quantisation_error(const Table& rows, const Table& units);

}  // namespace millwatch::test
