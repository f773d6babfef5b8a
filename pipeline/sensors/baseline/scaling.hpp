#pragma once

#include "pipeline/sensors/baseline/baseline_rows.hpp"
#include "pipeline/sensors/intake/tag_index.hpp"

namespace millwatch::sensors {

/// What the baseline showed of one tag. Stages see it as (value - median) / scale.
struct ScaledTag : Tag {
  std::uint32_t column = 0;
  double median = 0;
  /// A quarter of the range from the 1st to the 99th percentile.
  double scale = 0;
  /// From the lowest value to the highest.
  double range = 0;
  /// For how many rows the last good value stands in for a missing one.
  std::uint32_t hold = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, unit, column, median, scale, range, hold);
  }
};

/// Each list is sorted by name, so that no result depends on the order of columns or messages.
struct Scaling {
  /// Those that vary: the columns of every scaled row.
  std::vector<ScaledTag> tags;
  std::vector<ScaledTag> flat;
  /// Those without a good value.
  std::vector<std::string> empty;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags, flat, empty);
  }
};

/// One pass over the rows. Percentiles of long baselines come from a random sample, which bounds the memory.
Scaling fit_scaling(const BaselineRows& rows, const std::vector<Tag>& tags, const SensorConfig& config);

}  // namespace millwatch::sensors
