#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "pipeline/core/time.hpp"

namespace millwatch::files {

enum class DateOrder { kDayFirst, kMonthFirst };

/// A date and time as written. Whether the date exists is not yet known.
struct Stamp {
  int year = 0;
  /// If the order is open, `day` holds the first of the two numbers and `month` the second.
  int month = 0;
  int day = 0;
  bool order_open = false;
  bool short_year = false;
  /// Where the clock begins in the text; 0 if there is none.
  std::size_t clock_position = 0;
  /// Since midnight.
  Duration clock{};
  /// Ahead of UTC; none for a local time.
  std::optional<std::chrono::minutes> offset;

  /// The start of the date, as if it were UTC. None if there is no such date, or it is far out of range.
  std::optional<TimePoint> midnight(DateOrder order) const;
};

/// Reads a date with an optional clock: "2024-03-11T09:30:00.5+01:00", "3/11/24 9:30 AM", "11-Mar-2024", "20240311".
std::optional<Stamp> parse_stamp(std::string_view text);
/// Reads a time of day, with any AM, PM or offset, into `stamp`.
bool parse_clock(std::string_view text, Stamp& stamp);

/// Reads a count of `unit`s since 1970, without rounding.
std::optional<TimePoint> parse_epoch(std::string_view text, Duration unit);
/// Reads a spreadsheet's days since 30 December 1899, at face value. It gives the whole minute, or else second, if the
/// number could have been rounded from one.
std::optional<TimePoint> parse_serial(std::string_view text);

}  // namespace millwatch::files
