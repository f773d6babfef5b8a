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

/// The name from the tz database that is among its words, if any.
std::string zone_named_in(std::string_view label) {
  while (!label.empty()) {
    const std::string word(label.substr(0, label.find_first_of(" ()[],:;=.\"")));
    if (is_zone_name(word)) return word;
    label.remove_prefix(std::min(word.size() + 1, label.size()));
  }
  return "";
}

/// "All times are UTC" or a zone by itself, but not the time of the export.
bool is_about_clock(const std::string& title) {
  const std::string lower = lower_case(title);
  const std::string zone = zone_named_in(title);
  return has_word(title, "times timestamps timezone zone") || lower.starts_with("(utc") || lower.starts_with("(gmt") ||
         (!zone.empty() && title.starts_with(zone));
}

/// The standard one first.
std::pair<Duration, Duration> offsets_of(const std::string& zone) {
  LocalClock clock(zone, false);
  const auto offset_in = [&](std::chrono::month month) -> Duration {
    const TimePoint face = std::chrono::sys_days{2025y / month / 15};
    return face - clock.instants(face).earlier;
  };
  return std::minmax({offset_in(std::chrono::January), offset_in(std::chrono::July)});
}

/// What a heading or a title says with "UTC" or "GMT".
struct OffsetLabel {
  /// None if it cannot be read.
  std::optional<Duration> offset;
  bool shifted = false;
  /// "UTC" with no offset, which unlike "GMT" is not said of a local clock.
  bool universal = false;
  bool bracketed = false;
  /// "(UTC+01:00) Amsterdam, Berlin" is the standard time of a zone that may have summer time too.
  bool standard_time = false;
  /// Words that may name a place go with it.
  bool placed = false;
};

std::optional<OffsetLabel> find_offset(const std::string& label) {
  constexpr std::string_view kClockWords =
      "utc gmt time times timestamp timestamps timezone zone date dates and at as given shown stated expressed "
      "reported recorded offset fixed coordinated universal greenwich start end note";
  const std::string lower = lower_case(label);
  const std::size_t at = std::min(lower.find("utc"), lower.find("gmt"));
  // "GMT/BST" is the local clock.
  if (at == std::string::npos || has_word(label, "local bst")) return std::nullopt;
  const std::size_t end = std::min(lower.find_first_of(")]", at), lower.size());
  const std::string_view stated = std::string_view(lower).substr(at, end - at);
  const auto has_sign = [&](std::string_view sign) { return stated.find(sign) != std::string_view::npos; };
  OffsetLabel found;
  found.shifted = has_digit(stated) && (has_sign("+") || has_sign("-") || has_sign("−") || has_sign("–"));
  if (!found.shifted && !has_word(label, "utc gmt") && at + 3 != lower.size() && at != 0) return std::nullopt;
  found.offset = found.shifted ? offset_named(stated) : Duration{};
  found.universal = !found.shifted && stated.starts_with("utc");
  found.bracketed = end < lower.size() && lower.find_first_of("([", at) > end;
  const std::string_view rest = std::string_view(lower).substr(end);
  found.standard_time = stated.starts_with("gmt standard time") || has_word(rest, "dublin london") ||
                        (found.shifted && has_sign(":") && !has_only_words(rest, kClockWords));
  // What comes before "times" or "zone" is about something else.
  const std::size_t subject = std::min(lower.find("time"), lower.find("zone"));
  found.placed = !has_only_words(std::string_view(lower).substr(subject < at ? subject : 0), kClockWords);
  return found;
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
  bool stated = take_label(date.unit.empty() ? date.name : date.name + " " + date.unit, false, options, header, notes);
  if (!time.clock_columns.empty()) {
    stated = take_label(shape.columns[time.clock_columns[0]].name, false, options, header, notes) || stated;
  }
  for (const SampleRow& row : titles) {
    if (stated || has_word(date.name, "local")) break;
    const std::string title(trim(row[0].text + " " + row[1].text));
    stated = is_about_clock(title) && take_label(title, true, options, header, notes);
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

bool FileZone::take_label(const std::string& label, bool title, const MeterOptions& options, Place header,
                          Notes& notes) {
  const std::string zone = zone_named_in(label);
  const std::optional<OffsetLabel> found = find_offset(label);
  if (zone.empty() && !found) return false;
  const auto note = [&](const std::string& how) {
    notes.add(fmt::format("Times headed {} were read {}.", in_quotes(label), how));
  };
  const auto ask = [&] {
    refuse(header,
           fmt::format("the times are headed {}, which may or may not mean summer time too; set file_zone to "
                       "their zone, such as Europe/London, or to a fixed one, such as UTC or Etc/GMT-1 for UTC+1",
                       in_quotes(label)));
  };
  if (!options.file_zone.empty()) {
    const bool same = zone.empty() ? !found->shifted && find_zone(name_) == nullptr : zone == name_;
    if (!same) note(fmt::format("in {}, as file_zone says", name_));
    return true;
  }
  if (!zone.empty()) {
    // "Times are UTC, the site is in Europe/London".
    if (found && found->universal && !found->bracketed && !zone.starts_with("Etc/")) ask();
    if (zone != name_) note(fmt::format("in {}, whatever zone is", zone));
    name_ = zone;
    return true;
  }
  if (!found->offset) ask();
  const bool has_zone = find_zone(name_) != nullptr;
  const auto [standard, summer] = offsets_of(name_);
  if (found->standard_time) {
    if (!has_zone || found->offset != standard) ask();
    note(fmt::format("in {}, which has that standard time; file_zone would overrule it", name_));
    return true;
  }
  // A title often gives the offset that a local clock had on the day of the export.
  const bool like_zone = standard != summer && (found->offset == standard || found->offset == summer);
  if (title && (found->universal ? found->placed && found->bracketed && like_zone : found->placed || like_zone)) ask();
  if (found->shifted && day_rows_) ask();
  if (found->shifted) offset_ = found->offset;
  if (found->shifted || has_zone)
    note(found->shifted ? "at that offset, whatever zone is" : "as UTC, whatever zone is");
  name_ = "UTC";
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
