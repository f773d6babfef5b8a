#include "daemon/files/meters/day_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/files/headings.hpp"
#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/numbers.hpp"
#include "daemon/files/stamps.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFewestPeriods = 12;

/// What a heading says of its period.
struct Mark {
  std::size_t column = 0;
  /// In hours if it is a clock time.
  double number = 0;
  bool clock = false;
};

std::optional<Mark> mark_of(std::string_view heading, std::size_t column) {
  const std::size_t begin = std::ranges::find_if(heading, is_digit) - heading.begin();
  if (begin == heading.size()) return std::nullopt;
  const std::size_t end = std::min(heading.find_first_not_of("0123456789:.,", begin), heading.size());
  const std::string prefix = heading_key(heading.substr(0, begin));
  const std::string_view digits = heading.substr(begin, end - begin);
  const std::string_view rest = trim(heading.substr(end));
  if (!prefix.empty() && !unit_in_heading(heading.substr(0, begin)).is_metered() &&
      !is_among(prefix, "h hh hr he hour hourending halfhour p sp period i int interval q qh t v value slot")) {
    return std::nullopt;
  }
  if (has_word(rest, "quality status flag")) return std::nullopt;

  Stamp stamp;
  const bool like_clock = digits.find(':') != std::string_view::npos ||
                          (digits.size() == 4 && digits.find_first_of(".,") == std::string_view::npos);
  // With AM or PM, up to the dash of a range.
  const std::string_view start = trim(heading.substr(begin, heading.find('-', begin) - begin));
  if (like_clock && (parse_clock(start, stamp) || parse_clock(digits, stamp))) {
    return Mark{column, to_seconds(stamp.clock) / 3600, true};
  }
  const auto number = parse_plain_number(digits, digits.find(',') == std::string_view::npos ? '.' : ',');
  return number ? std::optional(Mark{column, *number}) : std::nullopt;
}

std::optional<DayColumns> day_of(std::vector<Mark> marks) {
  const double step = marks[1].number - marks[0].number;
  const bool numbered = !marks[0].clock && step == 1;
  // The end of the day is also written as 00:00 or 23:59.
  if (!numbered && (marks.back().number == 0 || marks.back().number > 23.98)) marks.back().number = 24;
  const bool from_zero = marks[0].number == 0;
  std::size_t count = marks.size();
  if (numbered && count % 25 == 0) count -= count / 25;
  if (count < 24 || count % 24 != 0 || 1440 % count != 0) return std::nullopt;

  DayColumns day{.length = Duration{24h} / static_cast<int>(count),
                 .numbered = numbered && (!from_zero || count != 24)};
  const double unit = numbered ? 1 : 24 / static_cast<double>(count);
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (std::abs(marks[i].number / unit - static_cast<double>(from_zero ? i : i + 1)) > 0.1) return std::nullopt;
    day.columns.push_back(marks[i].column);
  }
  return day;
}

bool has_kind(const SampleRow& row, CellKind kind) {
  return std::ranges::count(row.cells, kind, &SampleCell::kind) > 0;
}

/// Whether the rows below have a date, and no time of day to go with it.
bool has_dates_alone(const SampleRow& header, std::span<const SampleRow> below) {
  for (std::size_t i = 0; i < header.cells.size(); ++i) {
    const auto any = [&](CellKind kind) {
      return std::ranges::any_of(below, [&](const SampleRow& row) { return row[i].kind == kind; });
    };
    if (any(CellKind::kClock) || (any(CellKind::kStamp) && (i == 0 || is_time_heading(header[i].text)))) return false;
  }
  const auto is_date = [](const SampleCell& cell) { return cell.kind == CellKind::kNumber && parse_stamp(cell.text); };
  const auto is_date_heading = [](const SampleCell& cell) { return has_word(cell.text, "date day datum"); };
  return std::ranges::any_of(below, [&](const SampleRow& row) {
    return has_kind(row, CellKind::kDate) || (std::ranges::any_of(header.cells, is_date_heading) &&
                                              (std::ranges::any_of(row.cells, is_date) || row[0].text.size() == 5));
  });
}

}  // namespace

std::optional<DayColumns> find_day_columns(Sample& sample, std::string_view file) {
  constexpr std::size_t kRowsSearched = 30;
  constexpr std::size_t kMostColumns = 3000;
  for (std::size_t at = 0; at < std::min(kRowsSearched, sample.rows.size()); ++at) {
    SampleRow& header = sample.rows[at];
    const bool dated = has_kind(header, CellKind::kDate) || has_kind(header, CellKind::kStamp);
    if (dated && header.used() > kFewestPeriods) break;
    if (dated || header.cells.size() > kMostColumns) continue;
    std::vector<Mark> marks;
    for (std::size_t i = 0; i < header.cells.size(); ++i) {
      if (const auto mark = mark_of(header[i].text, i)) marks.push_back(*mark);
    }
    const auto below = std::span(sample.rows).subspan(at + 1);
    if (marks.size() < kFewestPeriods || !has_dates_alone(header, below)) continue;
    auto day = day_of(marks);
    // One row at 00:00 is as likely to be an hour of meters that are numbered.
    if (day && day->numbered && below.size() == 1 && below[0][0].text.find(':') != std::string::npos) continue;
    const auto is_period = [](const Mark& mark) { return mark.number != std::floor(mark.number); };
    if (!day &&
        (header[marks[0].column].text.find(':') != std::string::npos || std::ranges::any_of(marks, is_period))) {
      refuse({file, header.line},
             fmt::format("the {} columns from {} to {} do not divide a day evenly; head them with each start from "
                         "00:00 or each end up to 24:00, or set layout to wide if each is a meter",
                         marks.size(), in_quotes(header[marks[0].column].text),
                         in_quotes(header[marks.back().column].text)));
    }
    if (!day) continue;
    for (const std::size_t column : day->columns) header.cells[column].kind = CellKind::kText;
    for (SampleRow& row : below) row.cells.resize(header.cells.size());
    return day;
  }
  return std::nullopt;
}

}  // namespace millwatch::files
