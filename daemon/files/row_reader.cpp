#include "daemon/files/row_reader.hpp"

#include <fmt/format.h>

namespace millwatch::files {

using namespace std::chrono_literals;
using Form = TimeFormat::Form;

std::optional<DateOrder> find_date_order(TextFile& file, const TableShape& shape, const TimeFormat& format) {
  const auto example = parse_stamp(shape.columns[format.column].example);
  if (format.form != Form::kText || !example || !example->order_open) return std::nullopt;
  for (RecordReader records(file, shape); records.next();) {
    const auto stamp = parse_stamp(records.fields()[format.column]);
    if (!stamp) continue;
    const bool day_first = stamp->face_value(DateOrder::kDayFirst).has_value();
    const bool month_first = stamp->face_value(DateOrder::kMonthFirst).has_value();
    if (day_first != month_first) return day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  return std::nullopt;
}

RowReader::RowReader(TextFile& file, const TableShape& shape, const TimeFormat& format, const TimeRules& rules)
    : format_(format), rules_(rules), records_(file, shape), clock_(rules.zone, format.newest_first) {}

bool RowReader::next() {
  while (records_.next()) {
    if (format_.form == Form::kNone ? count_time() : read_time()) return true;
  }
  return false;
}

bool RowReader::count_time() {
  if (records_.reject_if_label()) return false;
  const auto index = static_cast<std::int64_t>(records_.index());
  if (index > kLatestTime.time_since_epoch() / rules_.interval) {
    refuse(place(), "at this interval the rows run past the year 2150; set a shorter interval");
  }
  time_ = TimePoint{index * rules_.interval};
  return true;
}

bool RowReader::read_time() {
  const std::string_view cell = fields()[format_.column];
  if (valid_ && format_.clock_columns.empty() && cell == written_) return true;  // as most rows of a long table are

  written_ = cell;
  for (const std::size_t column : format_.clock_columns) written_.append(" ").append(fields()[column]);
  const auto time = parse_time();
  // The zone may yet move a local time by most of a day.
  const Duration margin = local_ && rules_.zone != "UTC" ? 24h : 0h;
  valid_ = time && *time >= kEarliestTime + margin && *time <= kLatestTime - margin;
  if (valid_) {
    time_ = *time;
  } else {
    records_.reject(fmt::format("{} is not a time{}", in_quotes(written_), time ? " from 1900 to 2149" : ""));
  }
  return valid_;
}

std::optional<TimePoint> RowReader::parse_time() {
  const std::string_view cell = fields()[format_.column];
  if (format_.form == Form::kEpoch) {
    // A number of another size is in another unit, or has been cut short.
    const auto time = parse_epoch(cell, format_.epoch_unit);
    return time >= TimePoint{std::chrono::sys_days{1980y / 1 / 1}} ? time : std::nullopt;
  }
  auto stamp = format_.form == Form::kText ? parse_stamp(cell) : Stamp{};
  if (!stamp) return std::nullopt;
  if (!format_.clock_columns.empty() && !parse_clock(std::string_view(written_).substr(cell.size() + 1), *stamp)) {
    return std::nullopt;
  }
  const auto time = format_.form == Form::kText ? face_value(*stamp) : parse_serial(cell);
  if (!time) return std::nullopt;
  local_ = !stamp->offset;
  return *time + (format_.form == Form::kSerial ? stamp->clock : 0s) - stamp->offset.value_or(0min);
}

std::optional<TimePoint> RowReader::face_value(const Stamp& stamp) {
  if (stamp.short_year && stamp.year != previous_.year && stamp.month == previous_.month &&
      stamp.day == previous_.day) {
    refuse(place(), fmt::format("in {} the last number moves like a day, not a year; write the year with four digits",
                                in_quotes(written_)));
  }
  previous_ = stamp;
  const auto time = stamp.face_value(rules_.order.value_or(DateOrder::kDayFirst));
  if (!stamp.order_open || stamp.day == stamp.month || (time && rules_.order)) return time;

  const bool day_first = rules_.order != DateOrder::kMonthFirst;
  const auto swapped = stamp.face_value(day_first ? DateOrder::kMonthFirst : DateOrder::kDayFirst);
  if (time && swapped) {
    refuse(place(), fmt::format("{} could have the day or the month first, and no other date settles it; set "
                                "date_order to day_first or month_first",
                                in_quotes(written_)));
  }
  if (swapped && rules_.order) {
    refuse(place(), fmt::format("{} has the {} first, unlike the other dates or date_order; all dates must be written "
                                "the same way",
                                in_quotes(written_), day_first ? "month" : "day"));
  }
  return time ? time : swapped;
}

}  // namespace millwatch::files
