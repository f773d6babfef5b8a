#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/files/sensor_table.hpp"
#include "millwatch/v1/events.pb.h"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::cli {

/// Boils a run's events down to what was learned and what happened, in plain words and bounded memory.
class Summary {
 public:
  void add(const v1::Event& event);
  /// The tags and times of the table that no window covered.
  std::vector<std::string> unjudged(const files::TableSurvey& table, const sensors::SensorConfig& config) const;
  std::vector<std::string> lines() const;

 private:
  struct Episode {
    v1::Event raised;
    /// The last one.
    std::optional<v1::Event> change;
    std::optional<TimePoint> cleared;
  };

  void add_alarm(const v1::Event& event);

  v1::Baseline baseline_;
  std::vector<Episode> episodes_;
  /// Indexes episodes_, by alarm id.
  std::map<std::string, std::size_t> open_;
  std::size_t alarms_ = 0;
  std::size_t windows_ = 0;
  std::size_t scored_windows_ = 0;
  bool window_scored_ = false;
  std::optional<TimePoint> last_window_;
  /// The longest time from one window to the next, and when it ended.
  std::pair<Duration, TimePoint> longest_pause_;
};

}  // namespace millwatch::cli
