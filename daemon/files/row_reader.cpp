#include "daemon/files/row_reader.hpp"

#include <fmt/format.h>

namespace millwatch::files {

using namespace std::chrono_literals;
using Form = TimeFormat::Form;

std::optional<DateOrder> date_order_set(std::string_view setting) {
  if (setting == "auto") return std::nullopt;
  return setting == "day_first" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

std::optional<DateOrder> order_proved_by(const Stamp& stamp) {
  const bool day_first = stamp.midnight(DateOrder::kDayFirst).has_value();
  const bool month_first = stamp.midnight(DateOrder::kMonthFirst).has_value();
  if (day_first == month_first) return std::nullopt;
  return day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

std::optional<TimePoint> midnight_in_order(const Stamp& stamp, std::optional<DateOrder> order, std::string_view written,
                                           Place place) {
  const auto time = stamp.midnight(order.value_or(DateOrder::kDayFirst));
  if (!stamp.order_open || stamp.day == stamp.month || (time && order)) return time;

  const bool day_first = order != DateOrder::kMonthFirst;
  const auto swapped = stamp.midnight(day_first ? DateOrder::kMonthFirst : DateOrder::kDayFirst);
  if (time && swapped) {
    refuse(place, fmt::format("{} could have the day or the month first, and no other date settles it; set "
                              "date_order to day_first or month_first",
                              in_quotes(written)));
  }
  if (swapped && order) {
    refuse(place, fmt::format("{} has the {} first, unlike the other dates or date_order; all dates must be written "
                              "the same way",
                              in_quotes(written), day_first ? "month" : "day"));
  }
  return time ? time : swapped;
}

std::optional<DateOrder> find_date_order(TextFile& file, const TableShape& shape, const TimeFormat& format) {
  const auto example = parse_stamp(shape.columns[format.column].example);
  if (format.form != Form::kText || !example || !example->order_open) return std::nullopt;
  for (RecordReader records(file, shape); records.next();) {
    const std::string_view cell = records.fields()[format.column];
    auto stamp = parse_stamp(cell);
    if (!stamp && format.respell != nullptr) stamp = parse_stamp(format.respell(cell, records.place()));
    if (const auto order = stamp ? order_proved_by(*stamp) : std::nullopt) return order;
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
  written_ = fields()[format_.column];
  if (!format_.clock_columns.empty()) {
    joined_ = written_;
    for (const std::size_t column : format_.clock_columns) joined_.append(" ").append(fields()[column]);
    written_ = joined_;
  }
  bool read = !format_.respell_all && (read_same_day() || read_new_time());
  if (!read && format_.respell != nullptr) {
    written_ = joined_ = format_.respell(written_, place());
    read = read_same_day() || read_new_time();
  }
  // The zone may yet move a local time by most of a day.
  const Duration margin = local_ && !clock_.is_utc() ? 24h : 0h;
  if (read && time_ >= kEarliestTime + margin && time_ <= kLatestTime - margin) return true;
  records_.reject(fmt::format("{} is not a time{}", in_quotes(written_), read ? " from 1900 to 2149" : ""));
  return false;
}

bool RowReader::read_same_day() {
  Stamp stamp;
  if (day_text_.empty() || !written_.starts_with(day_text_) || !parse_clock(written_.substr(day_text_.size()), stamp)) {
    return false;
  }
  set_clock(stamp);
  return true;
}

bool RowReader::read_new_time() {
  const std::string_view cell = format_.clock_columns.empty() ? written_ : fields()[format_.column];
  if (format_.form == Form::kEpoch) {
    // A much smaller number is in another unit, or has been cut short.
    time_ = parse_epoch(cell, format_.epoch_unit).value_or(TimePoint{});
    return time_ >= std::chrono::sys_days{1980y / 1 / 1};
  }
  auto stamp = format_.form == Form::kText ? parse_stamp(cell) : Stamp{};
  if (!stamp) return false;
  if (!format_.clock_columns.empty()) {
    stamp->clock_position = cell.size() + 1;
    if (written_.size() <= cell.size() || !parse_clock(written_.substr(stamp->clock_position), *stamp)) return false;
  }
  const auto midnight = format_.form == Form::kText ? midnight_of(*stamp) : parse_serial(cell);
  if (!midnight) return false;
  midnight_ = *midnight;
  day_text_ = written_.substr(0, stamp->clock_position);
  set_clock(*stamp);
  return true;
}

void RowReader::set_clock(const Stamp& stamp) {
  local_ = !stamp.offset;
  offset_ = stamp.offset.value_or(0min);
  time_ = midnight_ + stamp.clock - offset_;
}

std::optional<TimePoint> RowReader::midnight_of(const Stamp& stamp) {
  if (stamp.short_year && stamp.year != previous_.year && stamp.month == previous_.month &&
      stamp.day == previous_.day) {
    refuse(place(), fmt::format("in {} the last number moves like a day, not a year; write the year with four digits",
                                in_quotes(written_)));
  }
  previous_ = stamp;
  return midnight_in_order(stamp, rules_.order, written_, place());
}

}  // namespace millwatch::files
