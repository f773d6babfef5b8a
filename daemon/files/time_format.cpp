#include "daemon/files/time_format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/headings.hpp"
#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;
using Form = TimeFormat::Form;

constexpr std::string_view kAdvice =
    "set time_column to the column that holds the times, or to none with interval for the spacing of the rows";

double number_in(std::string_view cell) {
  return parse_number(cell, '.').value_or(parse_number(cell, ',').value_or(0));
}

/// The unit that puts the number after 1990. Smaller numbers are far likelier to be counts.
std::optional<Duration> epoch_unit(std::string_view cell) {
  for (const Duration unit : std::initializer_list<Duration>{1s, 1ms, 1us, 1ns}) {
    if (parse_epoch(cell, unit) >= TimePoint{std::chrono::sys_days{1990y / 1 / 1}}) return unit;
  }
  return std::nullopt;
}

/// 20240311 or 20240311093000.
bool is_compact_date(std::string_view cell) {
  const auto stamp = parse_stamp(cell);
  return stamp && cell.size() % 2 == 0 && cell.size() != 10 && stamp->midnight(DateOrder::kDayFirst) >= kEarliestTime;
}

/// "Time (s)" holds no dates, however large its numbers.
bool is_in_time_units(const Column& column) {
  const std::size_t bracket = std::min(column.name.find_first_of("(["), column.name.size());
  const auto is_time_unit = [](std::string_view text) {
    return is_among(heading_key(text), "s sec seconds ms us min minutes h hours");
  };
  return is_time_unit(column.unit) || is_time_unit(column.name.substr(bracket)) ||
         is_among(heading_key(column.name), "times timems elapsed elapsedtime");
}

class TimeFinder {
 public:
  TimeFinder(const TableShape& shape, const Sample& sample, std::string_view file)
      : columns_(shape.columns), rows_(sample.rows), place_{file, shape.header_line} {}

  std::size_t column_called(std::string_view setting) const {
    const std::string wanted = lower_case(setting);
    const auto named = columns_where([&](const Column& column) { return lower_case(column.name) == wanted; });
    if (!named.empty()) return named[0];
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (setting == std::to_string(i + 1)) return i;
    }
    const auto names = names_of(columns_where([](auto&) { return true; }));
    refuse(place_, fmt::format("time_column is {}, but there is no such column; use a number from 1 to {}, or a name "
                               "such as {}",
                               in_quotes(setting), columns_.size(), in_quotes(nearest(setting, names))));
  }

  std::optional<std::size_t> guess_column() const {
    const auto stamps = columns_where([](auto& c) { return c.kind == CellKind::kStamp; });
    if (!stamps.empty()) return one_of(stamps);
    const auto dates = columns_where([](auto& c) { return c.kind == CellKind::kDate; });
    if (!dates.empty()) return one_of(dates);
    const auto headed = columns_where([](auto& c) { return is_time_heading(c.name) && c.kind != CellKind::kClock; });
    if (!headed.empty()) return one_of(headed);
    refuse_hidden_times();
    return std::nullopt;
  }

  TimeFormat format_of(std::size_t index, bool chosen_by_user) const {
    TimeFormat format = form_of(index, chosen_by_user);
    format.column = index;
    if (format.form != Form::kEpoch && lacks_clock(format)) format.clock_columns = find_clock(index, chosen_by_user);
    format.newest_first = falls(format);
    return format;
  }

 private:
  template <typename Test>
  std::vector<std::size_t> columns_where(Test test) const {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (test(columns_[i])) found.push_back(i);
    }
    return found;
  }

  std::vector<std::string> names_of(const std::vector<std::size_t>& indices) const {
    std::vector<std::string> names(indices.size());
    std::ranges::transform(indices, names.begin(), [&](std::size_t i) { return columns_[i].name; });
    return names;
  }

  /// Several will do if they agree, or if just one is called the time.
  std::size_t one_of(const std::vector<std::size_t>& candidates) const {
    const auto agree = [&](const SampleRow& row) {
      return std::ranges::all_of(candidates, [&](std::size_t i) { return row[i].text == row[candidates[0]].text; });
    };
    if (std::ranges::all_of(rows_, agree)) return candidates[0];
    const auto is_headed = [&](std::size_t i) { return is_time_heading(columns_[i].name); };
    if (std::ranges::count_if(candidates, is_headed) == 1) return *std::ranges::find_if(candidates, is_headed);
    refuse(place_, fmt::format("columns {} all hold times; set time_column to the one that applies to the whole row",
                               list_in_quotes(names_of(candidates))));
  }

  /// Before a table is taken to have no times.
  void refuse_hidden_times() const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      const bool like_text_time =
          column.kind == CellKind::kClock ||
          (column.kind == CellKind::kText && std::ranges::count_if(column.example, is_digit) >= 8 &&
           column.example.find_first_of(":/") != std::string::npos);
      if (like_text_time) refuse_as_time(column);
      const bool like_number_time = epoch_unit(column.example) || is_compact_date(column.example);
      if (like_number_time && (i == 0 || keeps_rising(i))) {
        refuse(place_, fmt::format("column {} holds numbers such as {}, which may be times or a counter; {}",
                                   in_quotes(column.name), in_quotes(column.example), kAdvice));
      }
    }
  }

  bool keeps_rising(std::size_t index) const {
    const auto number = [&](const SampleRow& row) { return number_in(row[index].text); };
    return !rows_.empty() && std::ranges::is_sorted(rows_, {}, number) && number(rows_.front()) < number(rows_.back());
  }

  [[noreturn]] void refuse_as_time(const Column& column) const {
    const std::string_view fault = column.kind == CellKind::kClock    ? "a time of day without a date"
                                   : column.kind == CellKind::kNumber ? "more like an index or elapsed time than a date"
                                                                      : "not a time such as 2024-03-11 09:30:00";
    refuse(place_, fmt::format("column {} holds {}, which is {}; {}", in_quotes(column.name), in_quotes(column.example),
                               fault, kAdvice));
  }

  TimeFormat form_of(std::size_t index, bool chosen_by_user) const {
    const Column& column = columns_[index];
    if (column.kind == CellKind::kStamp || column.kind == CellKind::kDate) return {Form::kText};
    if (column.kind != CellKind::kNumber) refuse_as_time(column);
    if (is_compact_date(column.example)) return {Form::kText};
    if (const auto unit = epoch_unit(column.example)) return {.form = Form::kEpoch, .epoch_unit = *unit};
    if (is_serial(index, chosen_by_user)) return {Form::kSerial};
    refuse_as_time(column);
  }

  /// Days from 1982 to 2064. Unless they are called dates, they must also be less than a day apart.
  bool is_serial(std::size_t index, bool chosen_by_user) const {
    const Column& column = columns_[index];
    std::vector<double> days;
    for (const SampleRow& row : rows_) {
      if (row[index].kind == CellKind::kNumber) days.push_back(number_in(row[index].text));
    }
    if (days.empty() || is_in_time_units(column)) return false;
    std::ranges::sort(days);
    const auto in_range = std::ranges::count_if(days, [](double day) { return day > 30'000 && day < 60'000; });
    const bool close =
        std::ranges::adjacent_find(days, [](double a, double b) { return b > a && b - a < 1; }) != days.end();
    return 10 * in_range >= 9 * std::ssize(days) &&
           (close || chosen_by_user || heading_key(column.name).starts_with("dat"));
  }

  bool lacks_clock(const TimeFormat& format) const {
    const Column& column = columns_[format.column];
    if (format.form == Form::kSerial) return column.example.find_first_of(".,") == std::string::npos;
    return column.kind == CellKind::kDate || (column.kind == CellKind::kNumber && column.example.size() == 8);
  }

  std::vector<std::size_t> find_clock(std::size_t date, bool chosen_by_user) const {
    auto clocks = columns_where([](auto& column) { return column.kind == CellKind::kClock; });
    std::erase_if(clocks,
                  [&](std::size_t i) { return i != date + 1 && i + 1 != date && !is_time_heading(columns_[i].name); });
    if (clocks.empty()) {
      if (!chosen_by_user) refuse_unread_clock(date);
      return {};
    }
    std::vector<std::size_t> parts = {std::ranges::count(clocks, date + 1) > 0 ? date + 1 : one_of(clocks)};
    for (std::size_t i = parts[0] + 1; i < columns_.size() && is_clock_suffix(columns_[i].example); ++i)
      parts.push_back(i);
    return parts;
  }

  static bool is_clock_suffix(std::string_view cell) {
    return is_among(lower_case(cell), "am pm z utc gmt") ||
           (cell.size() == 6 && cell[3] == ':' && (cell[0] == '+' || cell[0] == '-'));
  }

  void refuse_unread_clock(std::size_t date) const {
    for (const Column& column : columns_) {
      if (&column == &columns_[date] || !(is_time_heading(column.name) || heading_key(column.name) == "hour")) continue;
      refuse(place_, fmt::format("column {} holds {}, which is not a time of day such as 09:30:00; write it so, or set "
                                 "time_column to {} to use the dates alone",
                                 in_quotes(column.name), in_quotes(column.example), in_quotes(columns_[date].name)));
    }
  }

  /// Only the time of day is compared, since the order of day and month may still be open.
  bool falls(const TimeFormat& format) const {
    int trend = 0;
    std::optional<Duration> previous;
    for (const SampleRow& row : rows_) {
      Stamp stamp = parse_stamp(row[format.column].text).value_or(Stamp{});
      if (format.form == Form::kSerial)
        stamp.clock = parse_serial(row[format.column].text).value_or(TimePoint{}).time_since_epoch();
      if (!format.clock_columns.empty()) parse_clock(row[format.clock_columns[0]].text, stamp);
      if (previous && stamp.clock != *previous) trend += stamp.clock > *previous ? 1 : -1;
      previous = stamp.clock;
    }
    return trend < 0;
  }

  const std::vector<Column>& columns_;
  const std::vector<SampleRow>& rows_;
  Place place_;
};

}  // namespace

bool TimeFormat::uses(std::size_t index) const {
  return form != Form::kNone && (index == column || std::ranges::count(clock_columns, index) > 0);
}

TimeFormat find_time_format(const TableShape& shape, const Sample& sample, std::string_view setting,
                            std::string_view file) {
  if (setting == "none") return {};
  const TimeFinder finder(shape, sample, file);
  if (setting != "auto") return finder.format_of(finder.column_called(setting), true);
  const auto column = finder.guess_column();
  return column ? finder.format_of(*column, false) : TimeFormat{};
}

}  // namespace millwatch::files
