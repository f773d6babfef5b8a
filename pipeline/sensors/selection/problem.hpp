#pragma once

#include <string>

#include "pipeline/core/algebra.hpp"
#include "pipeline/sensors/selection/subset_scorer.hpp"

namespace millwatch::sensors::selection {

/// Rows to try subsets on, without gaps.
struct TestRows {
  Table healthy;
  /// One for each fault, all of which weigh the same.
  std::vector<Table> faults;

  /// Every other fault and half of the healthy rows; or, with only one fault, half of its rows.
  TestRows half(int which) const;
};

struct Rates {
  Index components = 0;
  double false_alarms = 0;
  double missed = 0;

  double error() const { return false_alarms + missed; }
};

/// Subsets that are fitted on one table and tried on others.
class Problem {
 public:
  /// Every tag varies in the training rows. The test rows have a healthy one and a fault.
  Problem(const Table& training, TestRows test, double variance);

  const SubsetTrial& trial() const { return trial_; }
  /// In fp64 throughout.
  Rates rates(const Subset& subset) const;

 private:
  /// Standardised.
  TestRows test_;
  SubsetTrial trial_;
};

}  // namespace millwatch::sensors::selection
