#pragma once

#include "pipeline/sensors/faults/tracker.hpp"

namespace millwatch::sensors::faults {

/// The score above which a row of the baseline is taken for an upset. Nearly every real baseline has some, and a level
/// that kept clear of them would leave the stage blind. It reorders the scores.
double ceiling_of(std::vector<double>& scores, bool pca);

/// Collects the scores of healthy rows, and sets the limits by them (docs/faults.md).
class HealthyScores {
 public:
  /// Fewer rows have no 99th percentile to speak of.
  static constexpr std::int64_t kLeastRows = 100;

  /// At most `rows` will come. Peaks that are less than `apart` from each other are one event.
  HealthyScores(std::int64_t rows, Duration apart) : step_(rows / kMostKept + 1), apart_(apart) {}

  void add(TimePoint time, const Scored& scored);
  std::int64_t rows() const { return rows_; }
  /// There must be a row.
  Limits limits(double ceiling = HUGE_VAL) const;
  double ceiling(bool pca) const;
  /// The peaks of the lasting score that are above this level, in order.
  std::vector<TimePoint> peaks_above(double level) const;

 private:
  static constexpr std::int64_t kMostKept = 1 << 20;

  std::int64_t step_;
  Duration apart_;
  std::int64_t rows_ = 0;
  std::vector<double> scores_;
  std::vector<double> lasting_;
  /// The highest of each stretch of `apart_`, and its time.
  std::map<std::int64_t, std::pair<double, TimePoint>> peaks_;
};

}  // namespace millwatch::sensors::faults
