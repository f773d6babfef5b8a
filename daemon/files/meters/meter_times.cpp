#include "daemon/files/meters/meter_times.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/meters/meter_headings.hpp"

namespace millwatch::files {
namespace {

constexpr std::string_view kPeriodHeadings =
    "period periodno periodnumber periodid settlementperiod tradingperiod sp hour hr hourending he hh halfhour "
    "intervalno intervalnumber slot stunde";

void refuse_period_column(const TableShape& shape, const Sample& sample, Place header) {
  const auto has_time_of_day = [](auto& c) { return c.kind == CellKind::kStamp || c.kind == CellKind::kClock; };
  const auto has_clock = [](auto& c) { return is_dated(c) && c.example.find(':') != std::string::npos; };
  const auto is_date = [](auto& c) { return is_dated(c) || has_word(c.name, "date"); };
  if (std::ranges::any_of(shape.columns, has_time_of_day) || std::ranges::none_of(shape.columns, is_date)) return;
  for (std::size_t i = 0; i < shape.columns.size(); ++i) {
    const Column& column = shape.columns[i];
    if (column.kind != CellKind::kNumber || !is_among(heading_key(column.name), kPeriodHeadings)) continue;
    // A big fleet's first rows may all be at 00:00.
    if (std::ranges::any_of(shape.columns, has_clock) && sample.rows.front()[i].text == sample.rows.back()[i].text)
      continue;
    refuse(header, fmt::format("column {} numbers the periods of each date, which is not read; write times of day "
                               "such as 09:30 in it, or give each day one row with a column for each period",
                               in_quotes(column.name)));
  }
}

}  // namespace

TimeFormat find_meter_times(const TableShape& shape, const Sample& sample, const TableOptions& options, bool day_rows,
                            std::string_view file) {
  if (!sample.rows.empty()) refuse_period_column(shape, sample, {file, shape.header_line});
  std::string setting = options.time_column;
  const auto& columns = shape.columns;
  const auto only = [&](auto test) {
    if (setting != "auto" || std::ranges::count_if(columns, test) != 1) return;
    setting = std::ranges::find_if(columns, test)->name;
  };
  if (day_rows) only([](auto& c) { return c.kind == CellKind::kDate; });
  if (day_rows) only([](auto& c) { return has_word(c.name, "date day datum") && c.kind != CellKind::kText; });
  // A heading such as "interval_start" also makes a number a time.
  const bool several = std::ranges::count_if(columns, is_dated) > 1;
  const auto is_time = [&](const Column& c) {
    return several ? is_dated(c)
                   : c.kind == CellKind::kNumber && c.example.size() >= 10 && std::ranges::none_of(columns, is_dated);
  };
  only([&](auto& c) { return is_time(c) && says_start(c.name); });
  only([&](auto& c) { return !several && is_time(c) && says_end(c.name); });
  return find_time_format(shape, sample, setting, file);
}

}  // namespace millwatch::files
