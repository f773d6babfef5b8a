#pragma once

#include <deque>
#include <memory>

#include "pipeline/core/bucket.hpp"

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

  using Buckets = std::vector<const Bucket*>;

  /// Rows at even steps.
  struct Rows {
    TimePoint start;
    Duration step;
    std::size_t count;
    std::size_t width;
    /// Gives some of a row's columns, on any thread.
    std::function<void(std::size_t row, std::size_t first_column, std::span<double> out)> read;
  };

  /// A time that goes back counts as the last one. Each tier keeps up to `most` buckets, which is at least kFactor.
  void add(TimePoint time, std::span<const double> row, std::size_t most);
  /// It comes to the same as one by one, but stores no bucket that the later rows would push out.
  void add(const Rows& rows, std::size_t most, const Crew& crew);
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
  class Plan;

  /// Adds it to the tier, without its values.
  Bucket& open_bucket(std::size_t tier, const RowPeriod& period, std::size_t width);
  void retire(const std::array<std::size_t, kTiers>& oldest);

  /// The finest first.
  std::array<std::deque<Shared>, kTiers> tiers_;
  /// Of single rows, and of more. Reusing their memory saves a third of the cost of a narrow row.
  std::array<std::vector<Shared>, 2> spares_;
};

}  // namespace millwatch
