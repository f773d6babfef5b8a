#pragma once

#include <cstdint>
#include <span>

#include "pipeline/core/algebra.hpp"
#include "pipeline/core/time.hpp"

namespace millwatch::sensors {

/// Scaled values are kept within this, since wilder ones would crowd ordinary rows out of the micro-clusters.
inline constexpr double kScaledLimit = 1000;

/// The age of a frozen tag's value. Other ages stop short of it.
inline constexpr std::uint32_t kFrozenAge = UINT32_MAX;

/// Scaled rows, with missing values held. Row i's tags are at [i * tags, (i + 1) * tags).
struct RowBlock {
  std::span<const TimePoint> times;
  std::span<const float> values;
  /// Rows since the tag's last good value: 0 if this one is.
  std::span<const std::uint32_t> ages;
  /// At least the greatest of those, and 0 only if all are. Most blocks' ages need not be read, then.
  std::uint32_t oldest;
};

/// Micro-clusters of scaled rows, a row each.
struct Clusters {
  Column count;
  Table mean;
  Table variance;

  Index size() const { return count.size(); }
  Clusters pick(const Indices& which) const {
    return {count(which), mean(which, Eigen::all), variance(which, Eigen::all)};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(count, mean, variance);
  }
};

using Samples = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The summary of one hop of rows. It has none if the stream had a gap.
struct Pane {
  TimePoint end;
  Clusters clusters;
  /// Tags that were frozen or held for too long at some row, and so give no evidence.
  Mask stale;
  /// Scaled rows at even steps through the hop, a few hundred to a window. NaN where a tag was stale, or had no row.
  Samples samples;
  /// Per tag that is frozen at the end of the pane: for how many rows it has repeated which value. Else 0 rows.
  Row frozen_rows;
  Row frozen_value;
  /// Rows that `suppress_when` kept out.
  double suppressed = 0;
  /// Per flat tag: the rows in which it was off its value, and the last value that it had then.
  Row flat_moved;
  Row flat_value;
  /// Rows since its last good value, at the end of the pane.
  Row flat_age;

  double rows() const { return clusters.count.sum(); }
};

class PaneListener {
 public:
  virtual ~PaneListener() = default;
  /// Each row comes once, before its pane. Where a block ends depends on the messages, and must not matter.
  virtual void on_rows(const RowBlock& /*rows*/) {}
  virtual void on_pane(const Pane& pane) = 0;
};

}  // namespace millwatch::sensors
