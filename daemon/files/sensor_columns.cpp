#include "daemon/files/sensor_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/files/headings.hpp"
#include "daemon/files/numbers.hpp"
#include "daemon/files/quality.hpp"

namespace millwatch::files {
namespace {

// Where a table has headings from two lists of a kind, the earlier list wins.
constexpr std::string_view kTagHeadings[] = {
    "tag tagname tagpath varname pointname variablename itemid nodeid",
    "name point variable sensor sensorname signal signalname item channel parameter metric measurement messstelle",
    "tagid pointid sensorid id"};
constexpr std::string_view kValueHeadings[] = {"value val varvalue tagvalue floatvalue numericvalue wert valeur valor",
                                               "reading"};
constexpr std::string_view kQualityHeadings[] = {
    "opcquality", "quality qual qualitycode dataquality qualität statuscode", "status validity"};
constexpr std::string_view kUnitHeadings[] = {"unit units uom engunit engunits engineeringunits eu einheit"};

/// The columns that have no role yet.
class FreeColumns {
 public:
  FreeColumns(const TableShape& shape, const TimeFormat& time) : columns_(shape.columns) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!time.uses(i)) free_.push_back(i);
    }
  }

  const std::vector<std::size_t>& indices() const { return free_; }

  std::optional<std::size_t> take_headed(std::span<const std::string_view> lists) {
    for (const std::string_view list : lists) {
      const auto found =
          std::ranges::find_if(free_, [&](auto i) { return is_among(heading_key(columns_[i].name), list); });
      if (found != free_.end()) return take(*found);
    }
    return std::nullopt;
  }

  std::optional<std::size_t> take_first(CellKind kind) {
    const auto found = std::ranges::find(free_, kind, [&](auto i) { return columns_[i].kind; });
    return found != free_.end() ? std::optional(take(*found)) : std::nullopt;
  }

  std::ptrdiff_t count(CellKind kind) const {
    return std::ranges::count(free_, kind, [&](auto i) { return columns_[i].kind; });
  }

  std::size_t take(std::size_t index) {
    std::erase(free_, index);
    return index;
  }

 private:
  const std::vector<Column>& columns_;
  std::vector<std::size_t> free_;
};

/// For a column that no heading makes a quality.
std::optional<std::size_t> take_quality_by_content(FreeColumns& free, const TableShape& shape) {
  for (const std::size_t i : free.indices()) {
    const Column& column = shape.columns[i];
    if (is_good_word(column.example) || (!column.named && column.example == "192")) return free.take(i);
  }
  return std::nullopt;
}

std::optional<SensorColumns> find_long_columns(const TableShape& shape, FreeColumns& free, bool demanded) {
  SensorColumns roles;
  auto value = free.take_headed(kValueHeadings);
  roles.tag = free.take_headed(kTagHeadings);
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
  return roles;
}

/// Whether the column moves by the same amount in nearly every row, as an index or an elapsed time does.
bool moves_evenly(const Sample& sample, std::size_t column) {
  if (sample.rows.size() < 3) return false;
  const auto number = [&](std::size_t row) {
    return parse_plain_number(sample.rows[row][column].text, '.').value_or(NAN);
  };
  const double step = number(1) - number(0);
  std::size_t even = 0;
  for (std::size_t row = 1; row < sample.rows.size(); ++row) {
    even += std::abs(number(row) - number(row - 1) - step) < std::abs(step) / 10 ? 1 : 0;
  }
  return 10 * even >= 9 * (sample.rows.size() - 1);
}

bool is_index_or_time(const TableShape& shape, const Sample& sample, std::size_t index) {
  const Column& column = shape.columns[index];
  if (is_time_heading(column.name)) return true;
  return shape.header_line > 0 && (!column.named || is_index_heading(column.name)) && moves_evenly(sample, index);
}

/// "Quality" or "TI-1 Status" after "TI-1". The cells must agree, since steam quality is a measurement.
bool is_quality_of(const Column& column, const Column& value) {
  const std::string key = heading_key(column.name);
  const std::string value_key = heading_key(value.name);
  const auto suffix = std::ranges::mismatch(key, value_key).in1 - key.begin();
  const auto is_headed = [&](std::string_view heading) { return is_among(heading, "quality qual status statuscode"); };
  const bool headed = is_headed(key) || is_headed(key.substr(suffix)) || (suffix > 0 && key.substr(suffix) == "q");
  return headed && (is_good_word(column.example) || is_bad_word(column.example) || column.example == "192");
}

/// Gives each quality column to the value before it; or to all values, if it is the only one and just called so.
std::vector<ValueColumn> pair_with_qualities(const TableShape& shape, std::span<const std::size_t> indices) {
  std::vector<ValueColumn> values;
  std::vector<std::size_t> qualities;
  for (const std::size_t i : indices) {
    if (!values.empty() && !values.back().quality &&
        is_quality_of(shape.columns[i], shape.columns[values.back().column])) {
      values.back().quality = qualities.emplace_back(i);
    } else {
      values.push_back({i});
    }
  }
  if (qualities.size() == 1 && is_among(heading_key(shape.columns[qualities[0]].name), "quality status")) {
    for (ValueColumn& value : values) value.quality = qualities[0];
  }
  return values;
}

void note_unused(const TableShape& shape, std::span<const std::size_t> indices, std::string_view reason, Notes& notes) {
  std::vector<std::string> names;
  for (const std::size_t i : indices) {
    if (shape.columns[i].named || shape.columns[i].kind != CellKind::kEmpty) names.push_back(shape.columns[i].name);
  }
  if (names.empty()) return;
  const std::string note =
      fmt::format("Left out {} {}, {}.", names.size() == 1 ? "column" : "columns", list_in_quotes(names), reason);
  notes.add(note, note);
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
  auto roles = options.layout == "wide" ? std::nullopt : find_long_columns(shape, free, options.layout == "long");
  if (!roles && options.layout == "long") {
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
