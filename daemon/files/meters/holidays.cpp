#include "daemon/files/meters/holidays.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/fields.hpp"
#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/numbers.hpp"
#include "daemon/files/row_reader.hpp"

namespace millwatch::files {
namespace {

using std::chrono::days;
using std::chrono::sys_days;

constexpr std::size_t kMostLines = 100'000;
constexpr days kLongestRange{366};

struct Line {
  std::uint64_t number = 0;
  std::string text;
  /// Each as written.
  std::vector<std::pair<Stamp, std::string>> dates;
  bool begins_with_date = false;
  bool is_holiday = true;
};

bool is_break(char c) { return std::string_view(",;\t| \"'").find(c) != std::string_view::npos; }

/// "17th of February" gives "17 February".
std::string without_ordinal(std::string_view written) {
  std::string text(written);
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (!is_digit(text[i - 1]) || !is_among(lower_case(text.substr(i, 2)), "st nd rd th")) continue;
    text.erase(i, text.compare(i + 2, 4, " of ") == 0 ? 5 : 2);
  }
  return text;
}

/// Dates are looked for between any delimiters, since "December 25, 2024" holds some and a list of dates has none.
void find_dates(Line& line) {
  constexpr std::size_t kLongestDate = 48;
  const std::string_view text = line.text;
  bool first = true;
  for (std::size_t begin = 0; begin < text.size(); ++begin) {
    if (is_break(text[begin]) || (begin > 0 && !is_break(text[begin - 1]))) continue;
    for (std::size_t end = std::min(text.size(), begin + kLongestDate); end > begin; --end) {
      if (is_break(text[end - 1]) || (end < text.size() && !is_break(text[end]))) continue;
      const std::string_view written = text.substr(begin, end - begin);
      const auto stamp = parse_stamp(without_ordinal(written));
      // Without a colon, the next cell could pass for a time of day.
      if (!stamp || (stamp->clock_position > 0 && written.find(':') == std::string_view::npos)) continue;
      line.dates.emplace_back(*stamp, written);
      line.begins_with_date = line.begins_with_date || first;
      begin = end;
      break;
    }
    first = false;
  }
}

std::vector<Line> read_lines(TextFile& file) {
  std::vector<Line> lines;
  for (LineReader reader(file); reader.next();) {
    const std::string_view text = trim(reader.line());
    if (std::ranges::all_of(text, is_break) || text.starts_with('#')) continue;
    if (has_noise(text)) refuse(reader.place(), "this is not text; save the dates as CSV, or set encoding");
    if (lines.size() == kMostLines) refuse(reader.place(), "there are too many lines for a list of holidays");
    find_dates(lines.emplace_back(Line{reader.place().line, std::string(text.substr(0, 1000))}));
  }
  return lines;
}

/// The line's cells as the words of one heading.
std::string as_heading(std::string text) {
  std::ranges::replace_if(text, is_break, ' ');
  return text;
}

/// Drops the titles and the header, and returns the header or "". A title may hold a date, but does not begin with one.
std::string take_header(std::vector<Line>& lines) {
  constexpr std::ptrdiff_t kMostTitles = 10;
  const auto is_header = [](const Line& line) {
    const std::string heading = as_heading(line.text);
    return !has_digit(heading) && (has_word(heading, "date dates day datum") || says_start(heading));
  };
  const auto top = std::find_if(lines.begin(), lines.begin() + std::min(kMostTitles, std::ssize(lines)),
                                [](const Line& line) { return line.begins_with_date; });
  const auto header = std::find_if(lines.begin(), top, is_header);
  const auto is_data = [](const Line& line) { return !line.dates.empty() || is_digit(line.text[0]); };
  auto data = std::find_if(header == top ? lines.begin() : header + 1, lines.end(), is_data);
  // "2024 holidays" is a title, but "2024-13" is meant as a date.
  while (data != lines.end() && data->dates.empty() && has_word(as_heading(data->text), "holidays")) {
    data = std::find_if(data + 1, lines.end(), is_data);
  }
  const bool headed = data != lines.begin() && !has_digit(data[-1].text);
  std::string heading = headed ? data[-1].text : "";
  lines.erase(lines.begin(), data);
  return heading;
}

std::vector<std::string> cells_of(const std::string& line) {
  const std::size_t delimiter = std::min(line.find_first_of(";\t|"), line.find(','));
  Fields fields(delimiter == std::string::npos ? kBlank : line[delimiter]);
  fields.split(line);
  std::vector<std::string> cells(fields.size());
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = lower_case(fields[i]);
  return cells;
}

/// A calendar lists every day, and flags or names the holidays among them.
void mark_other_days(std::vector<Line>& lines, const std::string& header, std::string_view file) {
  constexpr std::size_t kMostColumns = 50;
  const auto is_no = [](const std::string& cell) { return is_among(cell, "0 0.0 false no n f"); };
  const auto is_yes = [](const std::string& cell) { return is_among(cell, "1 1.0 true yes y t x"); };
  const std::vector<std::string> headings = cells_of(header.empty() ? lines[0].text : header);
  std::vector<std::vector<std::string>> rows;
  rows.reserve(lines.size());
  for (const Line& line : lines) rows.emplace_back(cells_of(line.text)).resize(std::min(headings.size(), kMostColumns));
  std::optional<std::size_t> unclear;
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    const auto count = [&](auto test) { return std::ranges::count_if(rows, [&](auto& r) { return test(r[column]); }); };
    const auto blanks = count([](const std::string& cell) { return cell.empty(); });
    const auto noes = count(is_no);
    const bool flags = blanks < std::ssize(rows) && noes + count(is_yes) + blanks == std::ssize(rows);
    const bool headed = !header.empty() && (headings[column].find("holiday") != std::string::npos ||
                                            has_word(headings[column], "closed shutdown feiertag"));
    if (headed && (flags || noes > 0 || (2 * blanks > std::ssize(rows) && blanks < std::ssize(rows)))) {
      for (std::size_t i = 0; i < lines.size(); ++i) {
        lines[i].is_holiday = !rows[i][column].empty() && !is_no(rows[i][column]);
      }
      return;
    }
    const bool of_work = has_word(headings[column], "work workday working workingday business open");
    if (flags && noes > 0 && (headings.size() == 2 || of_work)) unclear = column;
  }
  if (!unclear) return;
  refuse({file}, fmt::format("column {} says yes or no, but not whether to a holiday; head it holiday if so, or else "
                             "list only the holidays",
                             *unclear + 1));
}

}  // namespace

std::vector<sys_days> read_holidays(const std::filesystem::path& path, const TableOptions& options) {
  check_options(options);
  TextFile file(path, options.encoding);
  std::vector<Line> lines = read_lines(file);
  const std::string header_line = take_header(lines);
  const std::string header = as_heading(header_line);
  if (lines.empty()) refuse({file.name()}, "it holds no dates; write one to a line, such as 2024-12-25");
  mark_other_days(lines, header_line, file.name());
  // Under "date, observed", two dates are two days.
  const bool ranges = says_end(header) || has_word(header, "last") || !has_word(header, "date observed");

  std::optional<DateOrder> order = date_order_set(options.date_order);
  for (const Line& line : lines) {
    for (const auto& date : line.dates) order = order ? order : order_proved_by(date.first);
  }
  std::vector<sys_days> holidays;
  for (const Line& line : lines) {
    const Place place{file.name(), line.number};
    if (!line.is_holiday || (line.dates.empty() && as_heading(line.text) == header)) continue;
    if (line.dates.empty()) refuse(place, in_quotes(line.text) + " holds no date such as 2024-12-25");
    for (const auto& [stamp, written] : line.dates) {
      const auto midnight = midnight_in_order(stamp, order, written, place);
      if (!midnight) refuse(place, fmt::format("there is no such date as {}", in_quotes(written)));
      holidays.push_back(floor<days>(*midnight));
    }
    if (line.dates.size() != 2 || !ranges) continue;
    const sys_days from = holidays[holidays.size() - 2];
    const sys_days to = holidays.back();
    if (to < from || to - from > kLongestRange) {
      refuse(place, fmt::format("{} to {} is not a range of up to a year; write its first day, then its last",
                                in_quotes(line.dates[0].second), in_quotes(line.dates[1].second)));
    }
    for (sys_days day = from + days{1}; day < to; day += days{1}) holidays.push_back(day);
  }
  std::ranges::sort(holidays);
  holidays.erase(std::ranges::unique(holidays).begin(), holidays.end());
  return holidays;
}

}  // namespace millwatch::files
