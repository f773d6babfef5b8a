#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "pipeline/sensors/baseline/baseline_rows.hpp"

namespace millwatch::sensors {

/// What one pass over the baseline shows of a tag, in bounded memory.
class TagSurvey {
 public:
  /// One of the lowest or highest values, and how it occurs.
  struct Extreme {
    double value = 0;
    std::int64_t count = 0;
    std::int64_t runs = 0;
  };
  static constexpr std::size_t kExtremes = 3;
  using Extremes = std::array<Extreme, kExtremes>;

  TagSurvey();
  void add(std::int64_t row, double value, std::size_t sample_size);

  std::int64_t count() const { return static_cast<std::int64_t>(count_); }
  /// All the values or, of a long baseline, a random sample.
  const std::vector<double>& sample() const { return sample_; }
  double percentile(double q);
  /// Distinct values, the outermost first. Where the tag has fewer, the rest have a count of 0.
  const Extremes& lowest() const { return lowest_; }
  const Extremes& highest() const { return highest_; }
  /// Whether it has no more different values than this, which must be at most twice kExtremes.
  bool has_at_most(std::size_t values) const;
  /// From one good value to the next.
  std::int64_t rises() const { return rises_; }
  std::int64_t falls() const { return changes_ - rises_; }
  /// The most rows for which it repeated a value other than 0.
  std::int64_t longest_run() const { return longest_run_; }
  /// The power of two that 99% of the steps from one good value to the next stay within, in rows.
  std::int64_t long_step() const;

 private:
  void halve_sample();

  /// Each value is in the sample with a chance of 2^-halvings.
  int halvings_ = 0;
  std::uint64_t count_ = 0;
  std::int64_t last_row_ = 0;
  double last_ = NAN;
  std::int64_t run_start_ = 0;
  std::int64_t longest_run_ = 0;
  std::int64_t changes_ = -1;
  std::int64_t rises_ = 0;
  Extremes lowest_;
  Extremes highest_;
  std::vector<double> sample_;
  std::array<std::uint64_t, 64> gaps_{};
};

/// Per column, without the values that are `ignored` in it.
std::vector<TagSurvey> survey(const BaselineRows& rows, const std::vector<std::vector<double>>& ignored);

}  // namespace millwatch::sensors
