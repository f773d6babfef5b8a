#include "daemon/files/meters/file_zone.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/local_clock.hpp"
#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/numbers.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

constexpr std::pair<std::string_view, Duration> kAbbreviations[] = {{"wet", 0h},           {"bst west cet mez", 1h},
                                                                    {"cest eet mesz", 2h}, {"eest", 3h},
                                                                    {"awst", 8h},          {"acst", 570min},
                                                                    {"aest", 10h},         {"acdt", 630min},
                                                                    {"aedt", 11h},         {"nzst", 12h},
                                                                    {"nzdt", 13h},         {"edt", -4h},
                                                                    {"est cdt", -5h},      {"mdt", -6h},
                                                                    {"mst pdt", -7h},      {"pst", -8h}};

bool is_zone_name(const std::string& text) {
  try {
    return text.find('/') != std::string::npos && find_zone(text) != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::optional<Duration> offset_named(std::string_view text) {
  std::string lower = lower_case(text);
  std::erase(lower, ' ');
  if (lower.empty()) return std::nullopt;
  for (const auto& [names, offset] : kAbbreviations) {
    if (is_among(lower, names)) return offset;
  }
  Stamp stamp;
  if (!parse_clock((is_digit(lower[0]) ? "00:00 +" : "00:00 ") + lower, stamp)) return std::nullopt;
  return stamp.offset;
}

std::optional<std::size_t> find_zone_column(const TableShape& shape, const TimeFormat& time) {
  for (std::size_t i = 0; i < shape.columns.size() && time.form != TimeFormat::Form::kNone; ++i) {
    const Column& column = shape.columns[i];
    if (time.uses(i) || column.kind == CellKind::kEmpty) continue;
    const std::string key = heading_key(column.name);
    if (is_among(key, "timezone timezoneid timezonename tz utcoffset gmtoffset tzoffset timezoneoffset zeitzone")) {
      return i;
    }
    // These may also be a part of a building, or a correction.
    if (is_among(key, "zone offset") && column.kind != CellKind::kNumber && column.example.size() >= 3 &&
        (offset_named(column.example) || is_zone_name(column.example)) && lower_case(column.example) != "west") {
      return i;
    }
  }
  return std::nullopt;
}

FileZone::FileZone(const TableShape& shape, std::span<const SampleRow> titles, const TimeFormat& time, bool day_rows,
                   const MeterOptions& options, Place header, Notes& notes)
    : name_(options.file_zone.empty() ? options.table.zone : options.file_zone), day_rows_(day_rows) {
  if (time.form == TimeFormat::Form::kNone || time.form == TimeFormat::Form::kEpoch) return;
  const Column& date = shape.columns[time.column];
  if (const auto stamp = parse_stamp(date.example); stamp && stamp->offset) return;
  take_heading(date.unit.empty() ? date.name : date.name + " " + date.unit, options, header, notes);
  if (!time.clock_columns.empty()) take_heading(shape.columns[time.clock_columns[0]].name, options, header, notes);
  for (const SampleRow& row : titles) {
    const std::string title(trim(row[0].text + " " + row[1].text));
    // "All times are UTC", but not the time of the export.
    if (has_word(title, "times timestamps timezone zone") && !has_word(date.name, "local"))
      take_heading(title, options, header, notes);
  }

  const auto column = find_zone_column(shape, time);
  if (!column || offset_ || (name_ == "UTC" && has_word(date.name, "utc gmt"))) return;
  const Column& zones = shape.columns[*column];
  if (!options.file_zone.empty()) {
    notes.add(fmt::format("Left out column {}, since file_zone is set.", in_quotes(zones.name)));
    return;
  }
  column_ = column;
  if (is_zone_name(zones.example)) name_ = zones.example;
  if (day_rows && offset_named(zones.example) == Duration{}) name_ = "UTC";
  read_cell(zones.example, header);
  notes.add(fmt::format("Times were read in the zone that column {} gives; file_zone would overrule it.",
                        in_quotes(zones.name)));
}

void FileZone::take_heading(const std::string& heading, const MeterOptions& options, Place header, Notes& notes) {
  const std::string lower = lower_case(heading);
  const std::size_t at = std::min(lower.find("utc"), lower.find("gmt"));
  // "GMT/BST" is the local clock.
  if (at == std::string::npos || has_word(heading, "local bst")) return;
  const std::string_view stated = std::string_view(lower).substr(at, lower.find_first_of(")]", at) - at);
  const bool shifted = stated.find_first_of("+-") != std::string_view::npos && has_digit(stated);
  if (!shifted && !has_word(heading, "utc gmt") && at + 3 != lower.size() && at != 0) return;
  if (!options.file_zone.empty()) {
    if (shifted || find_zone(options.file_zone) != nullptr) {
      notes.add(fmt::format("Times headed {} were read in {}, as file_zone says.", in_quotes(heading), name_));
    }
    return;
  }
  if (shifted) offset_ = offset_named(stated);
  if (shifted && (!offset_ || day_rows_)) {
    refuse(header, fmt::format("the times are headed {}; set file_zone to their zone", in_quotes(heading)));
  }
  if (shifted || find_zone(name_) != nullptr) {
    notes.add(fmt::format("Times headed {} were read {}, whatever zone is.", in_quotes(heading),
                          shifted ? "at that offset" : "as UTC"));
  }
  name_ = "UTC";
}

void FileZone::read_cell(std::string_view cell, Place place) {
  // Only the first row may have it.
  if (cell.empty()) return;
  cell_ = cell;
  offset_ = offset_named(cell);
  if (day_rows_ ? cell == name_ || (name_ == "UTC" && offset_ == Duration{}) : cell == name_ || offset_) return;
  refuse(place, fmt::format("the zone {} cannot be applied to this row; set file_zone to that of all the times, such "
                            "as Europe/London, and put rows in other zones in files of their own",
                            in_quotes(cell)));
}

}  // namespace millwatch::files
