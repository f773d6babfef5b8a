#include "daemon/files/meters/period_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/meters/meter_times.hpp"
#include "daemon/files/numbers.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kHourHeadings = "hour hr hourending he hourbeginning hourofday stunde";
constexpr std::string_view kPeriodHeadings =
    "period periodno periodnumber periodid settlementperiod tradingperiod sp hh halfhour intervalno intervalnumber "
    "slot";

}  // namespace

std::optional<PeriodColumn> PeriodColumn::find(const TableShape& shape, const Sample& sample) {
  const auto has_time_of_day = [](auto& c) { return c.kind == CellKind::kStamp || c.kind == CellKind::kClock; };
  const auto has_clock = [](auto& c) { return is_dated(c) && c.example.find(':') != std::string::npos; };
  const auto is_date = [](auto& c) { return is_dated(c) || has_word(c.name, "date"); };
  if (sample.rows.empty() || std::ranges::any_of(shape.columns, has_time_of_day) ||
      std::ranges::none_of(shape.columns, is_date)) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < shape.columns.size(); ++i) {
    const Column& column = shape.columns[i];
    if (column.kind != CellKind::kNumber) continue;
    const std::string key = heading_key(column.name);
    const bool varies = std::ranges::any_of(sample.rows, [&](auto& row) { return row[i].text != column.example; });
    if (!is_among(key, kHourHeadings) && !is_among(key, kPeriodHeadings) && !(key == "interval" && varies)) continue;
    // A big fleet's first rows may all be at 00:00.
    if (varies || std::ranges::none_of(shape.columns, has_clock)) return PeriodColumn(i, column.name);
  }
  return std::nullopt;
}

std::optional<int> PeriodColumn::number_in(std::string_view cell) {
  const auto number = parse_plain_number(cell, '.');
  if (!number || *number < 0 || *number > 1500 || *number != std::floor(*number)) return std::nullopt;
  return static_cast<int>(*number);
}

bool PeriodColumn::counts_hours() const { return is_among(heading_key(heading_), kHourHeadings); }

void PeriodColumn::observe(TimePoint date, int number) {
  int& highest = highest_[date];
  highest = std::max(highest, number);
  has_zero_ = has_zero_ || number == 0;
}

void PeriodColumn::settle(const MeterOptions& options, Place header, Notes& notes) {
  int highest = 0;
  for (const auto& day : highest_) highest = std::max(highest, day.second);
  const auto stop = [&](std::string_view problem) {
    refuse(header, fmt::format("column {} numbers the periods of each date up to {}, {}", in_quotes(heading_), highest,
                               problem));
  };
  const int count = highest + (has_zero_ ? 1 : 0);
  if (counts_hours()) length_ = 1h;
  for (const int usual : {24, 48, 96, 144, 288}) {
    // The first 24 periods of a single day may be any part of it.
    const bool whole = (count == usual || count == usual + usual / 24) && (highest_.size() > 1 || usual > 24);
    if (length_ == Duration{} && whole) length_ = Duration{24h} / usual;
  }
  if (options.interval && !counts_hours() && (length_ == Duration{} || *options.interval < length_)) {
    length_ = *options.interval;
  }
  if (length_ == Duration{}) stop("which does not show how long they are; set interval, such as 30m");
  const auto usual = 24h / length_;
  // Only the day when the clocks go back has more.
  const auto longer = std::ranges::count_if(highest_, [&](auto& day) { return day.second + has_zero_ > usual; });
  if (count * length_ > 25h || longer > 1 + std::ssize(highest_) / 100) {
    stop(
        fmt::format("but a day has {} of {}; write times of day such as 09:30 in it", usual, format_duration(length_)));
  }

  const bool ending = says_end(heading_) || heading_key(heading_) == "he";
  if (has_zero_) {
    first_ = ending || options.stamps == "end" ? 1 : 0;
  } else if (counts_hours() && highest < 24 && !ending) {
    if (options.stamps == "auto" && !says_start(heading_)) {
      stop("which does not show whether hour 1 starts or ends at 01:00; set stamps to start or end");
    }
    first_ = options.stamps == "end" ? 1 : 0;
  }
  notes.add(fmt::format("Column {} was read as periods of {}, with number {} starting at midnight.",
                        in_quotes(heading_), format_duration(length_), first_));
}

std::optional<TimePoint> PeriodColumn::time_of(TimePoint date, int number, MeterClock& clock,
                                               std::uint32_t meter) const {
  const TimePoint midnight = clock.first_instant(date);
  const Duration day = clock.first_instant(date + 24h) - midnight;
  const Duration since = (number - first_) * length_;
  const auto highest = highest_.find(date);
  const Duration reach = highest == highest_.end() ? 24h : (highest->second - first_ + 1) * length_;
  // When the clocks change, the numbers either count on from midnight or keep to the clock.
  const bool counted = day == 24h || reach == day || (reach != 24h && !counts_hours());
  if (since >= (counted ? day : 24h)) return std::nullopt;
  const auto start = counted ? midnight + since : clock.to_utc(date + since, meter);
  return start ? std::optional(*start + first_ * length_) : std::nullopt;
}

}  // namespace millwatch::files
