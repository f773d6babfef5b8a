#pragma once

#include "pipeline/core/host_buffer.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors {

/// For each tag, the oldest held value that a stage takes for the tag's own.
using Patience = std::vector<std::uint32_t>;

/// Until the tag is stale.
Patience full_patience(const std::vector<ScaledTag>& tags);

/// Turns held rows into rows with gaps, for the stages that judge each row by the tags that it has.
class Gaps {
 public:
  Gaps(Kernels& kernels, Duration interval) : memory_(kernels), interval_(interval) {}

  /// NaN stands for what is too old or from before a break in the rows, and for the `hidden` tags. Rows with nothing
  /// new are left out. A frozen tag's value is too old, unless it is believed.
  void take(const RowBlock& block, const Patience& patience, const Indices& hidden, bool believe_frozen = false);

  std::span<const TimePoint> times() const { return times_; }
  /// They may be the block's own.
  std::span<const float> values() const { return values_; }
  std::span<const float> row(std::size_t i) const { return values_.subspan(i * tags_, tags_); }
  /// The same, copied if need be.
  std::span<float> values_to_change();

  template <class Archive>
  void serialize(Archive& archive) {
    archive(next_, unbroken_);
  }

 private:
  HostBuffer<float> memory_;
  Duration interval_;
  TimePoint next_ = TimePoint::min();
  /// The rows before this one since the last break.
  std::uint32_t unbroken_ = 0;

  std::size_t tags_ = 0;
  std::vector<TimePoint> times_;
  std::span<const float> values_;
};

/// The measurements that `tags` and `exclude` have dropped since the baseline.
Indices dropped_tags(const Scaling& scaling, const SensorConfig& config);

/// The places of a row's NaNs.
void find_gaps(std::span<const float> row, Indices& gaps);

}  // namespace millwatch::sensors
