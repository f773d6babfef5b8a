#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace millwatch {

using Duration = std::chrono::nanoseconds;
/// UTC.
using TimePoint = std::chrono::sys_time<Duration>;

/// Times are refused outside 1900 to 2149, so that no sum or difference of them overflows.
inline constexpr TimePoint kEarliestTime = std::chrono::sys_days{std::chrono::year{1900} / 1 / 1};
inline constexpr TimePoint kLatestTime = std::chrono::sys_days{std::chrono::year{2150} / 1 / 1};

/// From `start`, up to but without `end`.
struct Period {
  TimePoint start;
  TimePoint end;

  bool contains(TimePoint time) const { return time >= start && time < end; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(start, end);
  }
};

/// The clock, as an input.
struct Tick {
  TimePoint wall;
  /// Never jumps, unlike `wall`. It has another zero after each start.
  Duration uptime;
};

constexpr TimePoint from_ns(std::int64_t ns) { return TimePoint{Duration{ns}}; }
constexpr std::int64_t to_ns(TimePoint time) { return time.time_since_epoch().count(); }
constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

constexpr std::int64_t floor_div(std::int64_t value, std::int64_t step) {
  return value / step - (value % step < 0 ? 1 : 0);
}
constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t step) { return -floor_div(-value, step); }
constexpr int ring_place(std::int64_t value, int size) {
  return static_cast<int>(value - floor_div(value, size) * size);
}
constexpr TimePoint floor_to(TimePoint time, Duration step) {
  return TimePoint{floor_div(to_ns(time), step.count()) * step};
}
constexpr TimePoint end_of_hop(TimePoint time, Duration hop) { return floor_to(time, hop) + hop; }

/// Reads "90s", "1.5h" or "1d 12h".
std::optional<Duration> parse_duration(std::string_view text);
/// In the largest unit that keeps it whole, so that parse_duration reads it back.
std::string format_duration(Duration duration);
/// For people: "2025-03-27 06:00 UTC", with seconds only if there are any.
std::string format_time(TimePoint time);

}  // namespace millwatch
