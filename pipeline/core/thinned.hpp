#pragma once

#include <array>
#include <cmath>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/core/time.hpp"

namespace millwatch {

/// A bounded history of rows. The newest are kept as they are, and older ones in ever larger buckets, each with the
/// mean and the extremes of every column, so that no spike is lost. A copy shares the buckets, and so is cheap.
class Thinned {
 public:
  static constexpr std::size_t kTiers = 8;
  /// So many buckets of a tier make one of the next.
  static constexpr std::size_t kFactor = 4;
  /// For one column, with one bucket in each tier.
  static constexpr std::size_t kBytesPerColumn = sizeof(double) + (kTiers - 1) * (sizeof(double) + 2 * sizeof(float));

  /// A column that it lacks, or that had no value, is NaN.
  struct Bucket {
    double mean(std::size_t j) const { return j < means.size() ? means[j] : NAN; }
    double low(std::size_t j) const { return mean(j) - (j < below.size() ? below[j] : 0); }
    double high(std::size_t j) const { return mean(j) + (j < above.size() ? above[j] : 0); }
    TimePoint middle() const { return first + (last - first) / 2; }

    TimePoint first;
    TimePoint last;
    std::uint32_t rows = 1;
    std::vector<double> means;
    /// From the mean, so that a large offset costs no digits. Empty for a single row.
    std::vector<float> below;
    std::vector<float> above;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(first, last, rows, means, below, above);
    }
  };
  using Buckets = std::vector<const Bucket*>;

  /// A time that goes back counts as the last one. Each tier keeps up to `most` buckets, which is at least kFactor.
  void add(TimePoint time, std::span<const double> row, std::size_t most);
  bool empty() const { return tiers_[0].empty(); }
  /// Those with a row from the period's start to its end inclusive, oldest first. They last until the next add().
  Buckets within(const Period& period) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tiers_);
  }

 private:
  struct Shared {
    std::shared_ptr<Bucket> bucket = std::make_shared<Bucket>();

    template <class Archive>
    void serialize(Archive& archive) {
      archive(*bucket);
    }
  };

  static Shared take_spare(std::vector<Shared>& spares);

  /// The finest first.
  std::array<std::deque<Shared>, kTiers> tiers_;
  /// Of single rows, and of more. Reusing their memory saves a third of the cost of a narrow row.
  std::array<std::vector<Shared>, 2> spares_;
};

/// Of neighbours, oldest first. A column's mean is weighted by the rows of the buckets that have it.
/// The result takes over the memory of `all`.
Thinned::Bucket merged(std::span<const Thinned::Bucket* const> buckets, Thinned::Bucket all = {});

/// Whether the stream was without data between the two, for much longer than `step` or than it is within them.
bool gap_between(const Thinned::Bucket& earlier, const Thinned::Bucket& later, Duration step);

}  // namespace millwatch
