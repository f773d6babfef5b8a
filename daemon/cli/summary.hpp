#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/cli/alarm_list.hpp"
#include "daemon/files/sensor_table.hpp"
#include "millwatch/v1/events.pb.h"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::cli {

/// Boils a run's events down to what was learned and what happened, in plain words.
class Summary {
 public:
  /// Unless `all` is set, lists are cut to about a screen.
  explicit Summary(bool all) : all_(all), alarms_(all) {}

  void add(const v1::Event& event);
  /// The tags and times of the table that no window covered.
  std::vector<std::string> unjudged(const files::TableSurvey& table, const sensors::SensorConfig& config) const;
  std::vector<std::string> lines() const;

 private:
  void add_window(const v1::Event& coverage);
  std::string headline() const;

  bool all_;
  v1::Baseline baseline_;
  AlarmList alarms_;
  std::size_t windows_ = 0;
  std::size_t blind_windows_ = 0;
  double suppressed_rows_ = 0;
  std::uint64_t scored_rows_ = 0;
  std::uint64_t placed_rows_ = 0;
  /// Summed over those.
  double map_error_ = 0;
  std::optional<TimePoint> last_window_;
  /// The longest time from one window to the next, and when it ended.
  std::pair<Duration, TimePoint> longest_pause_;
};

}  // namespace millwatch::cli
