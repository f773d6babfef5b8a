#include "daemon/files/meters/meter_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "daemon/files/meters/file_zone.hpp"
#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/numbers.hpp"

namespace millwatch::files {
namespace {

/// The "BST" of "09:30 BST", or "".
std::string_view zone_after(std::string_view written) {
  const std::size_t blank = written.rfind(' ');
  if (blank == std::string_view::npos || kind_of(written.substr(0, blank)) <= CellKind::kNumber) return {};
  const std::string_view name = written.substr(blank + 1);
  const bool capitals = std::ranges::all_of(name, is_upper);
  return capitals && name.size() >= 3 && name.size() <= 5 && (name.back() == 'T' || offset_named(name)) ? name : "";
}

/// "09:30 BST" gives "09:30 +01:00". A name that does not tell the offset is dropped.
std::string with_offset(std::string_view written) {
  const std::string_view name = zone_after(written);
  written.remove_suffix(name.size());
  const auto offset = offset_named(name);
  if (!offset) return std::string(trim(written));
  const auto minutes = std::chrono::abs(*offset) / std::chrono::minutes{1};
  return fmt::format("{}{}{:02}:{:02}", written, *offset < Duration{} ? '-' : '+', minutes / 60, minutes % 60);
}

/// Where the dash of "09:30 - 10:00" is, or npos.
std::size_t dash_of_range(std::string_view written) {
  const std::size_t colon = written.find(':');
  std::size_t dash = std::min({written.find(" - ", colon), written.find("–", colon), written.find(" to ", colon)});
  if (dash == std::string_view::npos) dash = written.find('-', colon);
  return written.find(':', dash) != std::string_view::npos ? dash : std::string_view::npos;
}

std::string start_of_range(std::string_view written) {
  return with_offset(trim(written.substr(0, dash_of_range(written))));
}

void refuse_day_columns(const Sample& sample, std::string_view file) {
  for (std::size_t i = 0; i + 1 < std::min<std::size_t>(sample.rows.size(), 30); ++i) {
    const auto dates = [&](std::size_t row) {
      return std::ranges::count(sample.rows[row].cells, CellKind::kDate, &SampleCell::kind);
    };
    if (dates(i) == 0 || sample.rows[i][0].kind == CellKind::kClock || dates(i + 1) > 0 ||
        sample.rows[i + 1][0].kind != CellKind::kClock || dates(i) + 2 < std::ssize(sample.rows[i + 1].cells)) {
      continue;
    }
    refuse({file, sample.rows[i].line},
           "the table has a column for each date and a row for each time of day, which is not read; transpose it, so "
           "that each date has a row");
  }
}

}  // namespace

std::set<std::size_t> respell_times(Sample& sample, std::string_view file) {
  // The end of "09:30-10:00" moves from row to row, as an offset does not.
  std::map<std::size_t, std::set<std::string>> ends;
  std::set<std::size_t> ranges;
  for (const SampleRow& row : sample.rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::size_t dash = row[i].kind == CellKind::kNumber ? std::string::npos : dash_of_range(row[i].text);
      if (dash == std::string::npos || kind_of(start_of_range(row[i].text)) <= CellKind::kNumber) continue;
      ends[i].insert(row[i].text.substr(dash));
      if (ends[i].size() > (row[i].kind == CellKind::kText ? 1 : row[i].kind == CellKind::kClock ? 2 : 8)) {
        ranges.insert(i);
      }
    }
  }
  for (SampleRow& row : sample.rows) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      SampleCell& cell = row.cells[i];
      if ((cell.kind != CellKind::kText && !ranges.contains(i)) || cell.text.find(':') == std::string::npos) continue;
      std::string text = ranges.contains(i) ? start_of_range(cell.text) : with_offset(cell.text);
      if (const CellKind kind = kind_of(text); kind > CellKind::kNumber) cell = {std::move(text), kind};
    }
  }
  refuse_day_columns(sample, file);
  return ranges;
}

TimeFormat find_meter_times(const TableShape& shape, const Sample& sample, const MeterOptions& options,
                            bool dates_alone, const std::set<std::size_t>& ranges, std::string_view file) {
  std::string setting = options.table.time_column;
  const auto& columns = shape.columns;
  const auto only = [&](auto test) {
    if (setting != "auto" || std::ranges::count_if(columns, test) != 1) return;
    setting = std::ranges::find_if(columns, test)->name;
  };
  if (dates_alone) only([](auto& c) { return c.kind == CellKind::kDate; });
  if (dates_alone) only([](auto& c) { return has_word(c.name, "date day datum") && c.kind != CellKind::kText; });
  // A heading such as "interval_start" also makes a number a time.
  const bool several = std::ranges::count_if(columns, is_dated) > 1;
  const auto is_time = [&](const Column& c) {
    return several ? is_dated(c)
                   : c.kind == CellKind::kNumber && c.example.size() >= 10 && std::ranges::none_of(columns, is_dated);
  };
  const auto is_utc = [&](const Column& c) { return several && is_dated(c) && has_word(c.name, "utc gmt"); };
  only([&](auto& c) { return is_utc(c) && says_start(c.name); });
  only([&](auto& c) { return is_time(c) && says_start(c.name); });
  only([&](auto& c) { return is_utc(c) && !has_word(c.name, "created updated modified received exported"); });
  only([&](auto& c) { return !several && is_time(c) && says_end(c.name); });
  TimeFormat format = find_time_format(shape, sample, setting, file);
  if (format.form == TimeFormat::Form::kEpoch) return format;
  format.respell_all = std::ranges::any_of(ranges, [&](std::size_t column) { return format.uses(column); });
  format.respell = [range = format.respell_all, told = !options.file_zone.empty()](std::string_view written,
                                                                                   Place place) {
    const std::string_view name = zone_after(written);
    if (!name.empty() && !told && !offset_named(name)) {
      refuse(place, fmt::format("it is not clear which zone {} stands for; set file_zone, such as America/Chicago",
                                in_quotes(name)));
    }
    if (told) written = trim(written.substr(0, written.size() - name.size()));
    return range ? start_of_range(written) : with_offset(written);
  };
  return format;
}

}  // namespace millwatch::files
