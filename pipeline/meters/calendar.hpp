#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "pipeline/core/settings.hpp"

namespace millwatch::meters {

/// All three count from 1970. Seconds and hours are UTC, and so are days unless they come from a Calendar.
using Second = std::int64_t;
using Hour = std::int64_t;
using Day = std::int64_t;

inline constexpr Second kHour = 3600;
inline constexpr Second kDay = 24 * kHour;
inline constexpr Second kWeek = 7 * kDay;
/// Before any time that is taken, and safe to do sums with.
inline constexpr std::int64_t kNever = -(std::int64_t{1} << 40);

constexpr TimePoint time_of_hour(Hour hour) { return TimePoint{std::chrono::hours{hour}}; }
constexpr Second seconds_of(Duration duration) { return std::chrono::round<std::chrono::seconds>(duration).count(); }
/// "2025-03-27".
std::string date_text(Day day);

/// The site's days, from what the daemon has measured of `zone` and `holidays`.
class Calendar {
 public:
  explicit Calendar(const Settings& settings);

  Day day_of(Hour hour) const { return floor_div(local(hour), kDay); }
  int hour_of_day(Hour hour) const { return ring_place(floor_div(local(hour), kHour), 24); }
  Hour start_of(Day day) const;
  /// 0 is Monday.
  static int weekday(Day day) { return ring_place(day + 3, 7); }
  bool is_holiday(Day day) const { return holidays_.contains(day); }

 private:
  Second local(Hour hour) const { return hour * kHour + std::prev(offsets_.upper_bound(hour * kHour))->second; }

  /// By the time from which each holds.
  std::map<Second, Second> offsets_{{INT64_MIN, 0}};
  std::set<Day> holidays_;
};

}  // namespace millwatch::meters
