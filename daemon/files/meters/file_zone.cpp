#include "daemon/files/meters/file_zone.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/local_clock.hpp"
#include "daemon/files/meters/meter_headings.hpp"

namespace millwatch::files {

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
  std::vector<ZoneLabel> headings;
  const auto add_heading = [&](const Column& of) {
    headings.push_back({of.unit.empty() ? of.name : of.name + " " + of.unit});
  };
  add_heading(date);
  if (!time.clock_columns.empty()) add_heading(shape.columns[time.clock_columns[0]]);
  const auto column = find_zone_column(shape, time);
  if (!take_labels(headings, options, header, notes)) {
    std::vector<SampleRow> rows(titles.begin(), titles.end());
    // "Leeds,UTC" over "time,kWh" looks like a header over a row of units.
    if (has_word(date.unit, "time timestamp date") && !has_word(date.name, "time timestamp date")) {
      rows.emplace_back();
      for (const Column& each : shape.columns) rows.back().cells.emplace_back().text = each.name;
    }
    std::vector<ZoneLabel> labels = zone_labels_in(rows, has_word(date.name, "local"));
    // A column of zones leaves no doubt.
    if (column)
      std::erase_if(labels, [&](auto& label) { return judge_zone(label, name_).kind == ZoneVerdict::kDoubtful; });
    take_labels(labels, options, header, notes);
  }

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

bool FileZone::take_labels(std::span<const ZoneLabel> labels, const MeterOptions& options, Place header, Notes& notes) {
  const auto note = [&](const ZoneLabel& label, const std::string& how) {
    notes.add(fmt::format("Times headed {} were read {}.", in_quotes(label.text), how));
  };
  const auto first =
      std::ranges::find_if(labels, [&](auto& label) { return judge_zone(label, name_).kind == ZoneVerdict::kStated; });
  const ZoneVerdict taken = first != labels.end() ? judge_zone(*first, name_) : ZoneVerdict{};
  const bool stated = taken.kind == ZoneVerdict::kStated;
  // The others must agree with it.
  const std::string zone = stated && !taken.offset && options.file_zone.empty() ? taken.zone : name_;
  for (const ZoneLabel& label : labels) {
    const ZoneVerdict verdict = judge_zone(label, zone);
    if (verdict.kind == ZoneVerdict::kSilent) continue;
    if (!options.file_zone.empty()) {
      if (verdict.kind == ZoneVerdict::kStated && verdict.zone == name_ && !verdict.offset) continue;
      note(label, fmt::format("in {}, as file_zone says", name_));
      return true;
    }
    const bool agrees = stated && (&label == &*first || (verdict.kind == ZoneVerdict::kStated &&
                                                         verdict.zone == taken.zone && verdict.offset == taken.offset));
    if (agrees && !(taken.offset && day_rows_)) continue;
    refuse(header, fmt::format("the times are headed {}, which leaves their zone or its summer time in doubt; set "
                               "file_zone to their zone, such as Europe/London, or to a fixed one, such as UTC or "
                               "Etc/GMT-1 for UTC+1",
                               in_quotes(label.text)));
  }
  if (!stated || !options.file_zone.empty()) return stated;
  if (taken.fits) {
    note(*first, fmt::format("in {}, which has that offset; file_zone would overrule it", name_));
  } else if (taken.offset) {
    note(*first, "at that offset, whatever zone is");
  } else if (taken.zone != "UTC" ? taken.zone != name_ : find_zone(name_) != nullptr) {
    note(*first, fmt::format("{} {}, whatever zone is", taken.zone == "UTC" ? "as" : "in", taken.zone));
  }
  name_ = taken.zone;
  offset_ = taken.offset;
  return true;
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
