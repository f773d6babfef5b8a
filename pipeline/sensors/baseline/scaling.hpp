#pragma once

#include <optional>

#include "pipeline/sensors/baseline/baseline_rows.hpp"
#include "pipeline/sensors/intake/tag_index.hpp"

namespace millwatch::sensors {

/// What the baseline showed of one tag. Stages see a measurement as (value - median) / scale.
struct ScaledTag : Tag {
  std::uint32_t column = 0;
  Role role = v1::LearnedTag::EMPTY;
  bool role_guessed = true;
  /// Values that count as missing.
  std::vector<double> sentinels;
  double median = 0;
  /// A quarter of the range from the 1st to the 99th percentile.
  double scale = 0;
  /// From the lowest value to the highest.
  double range = 0;
  /// The 1st percentile, and the share of the values that are within a tenth of the range above it.
  double low = 0;
  double share_near_low = 0;
  /// For how many rows the last good value stands in for a missing one.
  std::uint32_t hold = 0;
  /// The most rows for which it repeated a value other than 0.
  std::int64_t longest_run = 0;
  /// It is frozen once it has repeated a value for more rows than this.
  std::uint32_t most_repeats = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, unit, column, role, role_guessed, sentinels, median, scale, range, low, share_near_low, hold,
            longest_run, most_repeats);
  }
};

/// Each list is sorted by name, so that no result depends on the order of columns or messages.
struct Scaling {
  /// The measurements: the columns of every scaled row.
  std::vector<ScaledTag> tags;
  std::vector<ScaledTag> flat;
  std::vector<ScaledTag> unwatched;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags, flat, unwatched);
  }
};

/// Its place in one of a Scaling's lists.
std::optional<std::ptrdiff_t> find_tag(const std::vector<ScaledTag>& tags, const std::string& name);

/// One pass over the rows, or two if they hold sentinels. Throws InputError if there is no measurement.
Scaling fit_scaling(const BaselineRows& rows, const TagIndex& index, const SensorConfig& config);

}  // namespace millwatch::sensors
