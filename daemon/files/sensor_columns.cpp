#include "daemon/files/sensor_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "daemon/files/free_columns.hpp"
#include "daemon/files/headings.hpp"
#include "daemon/files/quality.hpp"

namespace millwatch::files {
namespace {

// Where a table has headings from two lists of a kind, the earlier list wins.
constexpr std::string_view kTagHeadings[] = {
    "tag tagname tagpath varname pointname variablename itemid nodeid", "field",
    "name point variable sensor sensorname signal signalname item channel parameter metric measurement messstelle",
    "tagid pointid sensorid id"};
constexpr std::string_view kValueHeadings[] = {"value val varvalue tagvalue floatvalue numericvalue wert valeur valor",
                                               "reading"};
constexpr std::string_view kQualityHeadings[] = {"opcquality", "qualitydetail",
                                                 "quality qual qualitycode dataquality qualität statuscode",
                                                 "status validity", "isgood questionable"};

/// For a column that no heading makes a quality.
std::optional<std::size_t> take_quality_by_content(FreeColumns& free, const TableShape& shape) {
  for (const std::size_t i : free.indices()) {
    const Column& column = shape.columns[i];
    if (is_good_word(column.example) || (!column.named && column.example == "192")) return free.take(i);
  }
  return std::nullopt;
}

std::optional<SensorColumns> find_long_columns(const TableShape& shape, FreeColumns& free,
                                               std::vector<std::size_t> tag_parts, bool demanded) {
  SensorColumns roles;
  auto value = free.take_headed(kValueHeadings);
  roles.tag = tag_parts.empty() ? free.take_headed(kTagHeadings) : tag_parts.back();
  if (!tag_parts.empty()) tag_parts.pop_back();
  roles.prefixes = std::move(tag_parts);
  roles.unit = free.take_headed(kUnitHeadings);
  auto quality = free.take_headed(kQualityHeadings);
  if (!quality) quality = take_quality_by_content(free, shape);
  // Beside "value", a column of numbers called "id" or "sensor" is only a tag if there are no other numbers.
  const bool numbered_tags = roles.tag && shape.columns[*roles.tag].kind == CellKind::kNumber;
  if (!demanded && numbered_tags && (!value || free.count(CellKind::kNumber) > 0)) return std::nullopt;

  if (!value && (roles.tag || demanded) && free.count(CellKind::kNumber) == 1)
    value = free.take_first(CellKind::kNumber);
  if (!roles.tag && demanded) roles.tag = free.take_first(CellKind::kText);
  if (!value || !roles.tag) return std::nullopt;
  roles.values = {{*value, quality}};
  roles.spare = free.indices();
  return roles;
}

/// Headings are not enough, since steam quality is a measurement.
bool holds_qualities(const Column& column) {
  return is_good_word(column.example) || is_bad_word(column.example) || column.example == "192";
}

/// "ti1" for "TI-1 Status" or "Quality TI-1", and "" for a plain "Quality".
std::optional<std::string> quality_owner(const Column& column) {
  if (!holds_qualities(column)) return std::nullopt;
  const std::string key = heading_key(column.name);
  for (const std::string_view word : {"quality", "qual", "statuscode", "status"}) {
    if (key.ends_with(word)) return key.substr(0, key.size() - word.size());
    if (key.starts_with(word)) return key.substr(word.size());
  }
  return key.size() > 1 && key.ends_with('q') ? std::optional(key.substr(0, key.size() - 1)) : std::nullopt;
}

/// Gives each quality column to the value that it names, or else to the one before it; or to all values, if it is
/// the only one and just called so.
std::vector<ValueColumn> pair_with_qualities(const TableShape& shape, std::span<const std::size_t> indices) {
  std::vector<ValueColumn> values;
  std::map<std::string, std::size_t> by_heading;
  // Each with the number of values before it.
  std::vector<std::pair<std::size_t, std::size_t>> qualities;
  for (const std::size_t i : indices) {
    if (quality_owner(shape.columns[i])) {
      qualities.emplace_back(i, values.size());
    } else {
      by_heading.emplace(heading_key(shape.columns[i].name), values.size());
      values.push_back({i});
    }
  }
  for (const auto& [column, values_before] : qualities) {
    const std::string owner = *quality_owner(shape.columns[column]);
    if (owner.empty() && qualities.size() == 1) {
      for (ValueColumn& value : values) value.quality = column;
    } else if (!owner.empty() && by_heading.contains(owner)) {
      values[by_heading[owner]].quality = column;
    } else if (values_before > 0 && !values[values_before - 1].quality &&
               heading_key(shape.columns[values[values_before - 1].column].name).starts_with(owner)) {
      values[values_before - 1].quality = column;
    } else {
      values.push_back({column});
    }
  }
  return values;
}

SensorColumns find_wide_columns(const TableShape& shape, const Sample& sample, const TimeFormat& time, Notes& notes) {
  std::vector<std::size_t> used;
  std::vector<std::size_t> unused;
  for (std::size_t i = 0; i < shape.columns.size(); ++i) {
    if (!time.uses(i)) (is_index_or_time(shape, sample, i) ? unused : used).push_back(i);
  }
  note_unused(shape, unused, "as an index or a time rather than a tag", notes);
  if (time.form == TimeFormat::Form::kNone && !used.empty() && moves_evenly(sample, used[0])) {
    notes.add("index", fmt::format("Column {} moves in even steps; if it is an index or elapsed time, exclude it.",
                                   in_quotes(shape.columns[used[0]].name)));
  }
  return {.values = pair_with_qualities(shape, used)};
}

}  // namespace

bool is_value_heading(std::string_view heading) { return is_among(heading_key(heading), kValueHeadings[0]); }

SensorColumns find_sensor_columns(const TableShape& shape, const Sample& sample, const TimeFormat& time,
                                  const TableOptions& options, std::string_view file, Notes& notes) {
  const Place header{file, shape.header_line};
  FreeColumns free(shape, time);
  const bool demanded = options.layout == "long" || (options.layout == "auto" && options.tag_column != "auto");
  auto roles = options.layout == "wide"
                   ? std::nullopt
                   : find_long_columns(shape, free, take_tag_columns(free, options.tag_column, header), demanded);
  if (!roles && demanded) {
    refuse(header,
           "layout is long, but it is not clear which columns hold the tag and the value; call them tag and value");
  }
  if (roles && time.form == TimeFormat::Form::kNone) {
    refuse(header, "a table of tags and values needs a column of times; set time_column, or set layout to wide");
  }
  if (roles) {
    note_unused(shape, free.indices(), "since a long table has only tag, time, value, quality and unit", notes);
  } else {
    roles = find_wide_columns(shape, sample, time, notes);
  }
  if (options.quality == "ignore") {
    for (ValueColumn& value : roles->values) value.quality.reset();
  }
  return *roles;
}

}  // namespace millwatch::files
