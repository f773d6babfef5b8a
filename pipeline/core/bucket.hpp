#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "pipeline/core/crew.hpp"
#include "pipeline/core/time.hpp"

namespace millwatch {

/// Some rows that follow each other.
struct RowPeriod {
  TimePoint middle() const { return first + (last - first) / 2; }

  TimePoint first;
  TimePoint last;
  std::uint32_t rows = 1;
};

/// Whether the stream was without data between the two, for much longer than `step` or than it is within them.
bool gap_between(const RowPeriod& earlier, const RowPeriod& later, Duration step);

/// The mean and the extremes of each column over a period. A column that it lacks, or that had no value, is NaN.
struct Bucket : RowPeriod {
  double mean(std::size_t j) const { return j < means.size() ? means[j] : NAN; }
  double low(std::size_t j) const { return mean(j) - (j < below.size() ? below[j] : 0); }
  double high(std::size_t j) const { return mean(j) + (j < above.size() ? above[j] : 0); }

  std::vector<double> means;
  /// From the mean, so that a large offset costs no digits. Empty for a single row.
  std::vector<float> below;
  std::vector<float> above;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(first, last, rows, means, below, above);
  }
};

/// Of neighbours, oldest first. A column's mean is weighted by the rows of the buckets that have it.
Bucket merged(std::span<const Bucket* const> buckets);

/// Merges up to kPartColumns columns of buckets.
class BucketTally {
 public:
  /// As a bucket has them. A single row has no `below` and `above`.
  struct Columns {
    static Columns of(Bucket& bucket, std::size_t first);

    std::span<double> means;
    float* below = nullptr;
    float* above = nullptr;
  };

  explicit BucketTally(std::size_t columns) { clear(columns); }

  void add(const Bucket& part, std::size_t first_column);
  void add(const Columns& part, std::uint32_t rows) { add(part.means, part.below, part.above, rows); }
  void write(const Columns& out) const;

  using FourRows = std::array<std::array<double, kPartColumns>, 4>;
  /// The same result, in a third of the time, for what most merges are.
  static void merge(const FourRows& rows, const Columns& out);

 private:
  void clear(std::size_t columns);
  void add(std::span<const double> part, const float* its_below, const float* its_above, std::uint32_t rows);

  alignas(64) std::array<double, kPartColumns> sum_;
  std::array<double, kPartColumns> rows_;
  std::array<double, kPartColumns> low_;
  std::array<double, kPartColumns> high_;
};

}  // namespace millwatch
