#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/files/sensor_table.hpp"
#include "millwatch/v1/events.pb.h"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::cli {

/// Boils a run's events down to what was learned and what happened, in plain words.
class Summary {
 public:
  /// Unless `all` is set, lists are cut to about a screen.
  explicit Summary(bool all) : all_(all) {}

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
  void add_window(const v1::Event& coverage);
  void drop_least_telling();
  std::string headline() const;

  bool all_;
  v1::Baseline baseline_;
  /// By the number of the event that raised them.
  std::map<std::uint64_t, Episode> episodes_;
  /// That number, by alarm id.
  std::map<std::string, std::uint64_t> open_;
  /// By kind.
  std::map<std::string, std::size_t> unlisted_;
  std::size_t alarms_ = 0;
  std::size_t windows_ = 0;
  std::size_t blind_windows_ = 0;
  double suppressed_rows_ = 0;
  std::optional<TimePoint> last_window_;
  /// The longest time from one window to the next, and when it ended.
  std::pair<Duration, TimePoint> longest_pause_;
};

}  // namespace millwatch::cli
