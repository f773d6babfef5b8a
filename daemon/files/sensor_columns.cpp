#include "daemon/files/sensor_columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/headings.hpp"
#include "daemon/files/numbers.hpp"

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

/// Takes a column of Good and Bad, whatever its heading.
std::optional<std::size_t> take_quality_words(FreeColumns& free, const TableShape& shape) {
  for (const std::size_t i : free.indices()) {
    const Column& column = shape.columns[i];
    if (column.kind == CellKind::kText && heading_key(column.example) == "good") return free.take(i);
  }
  return std::nullopt;
}

std::optional<SensorColumns> find_long_columns(const TableShape& shape, FreeColumns& free, bool demanded) {
  SensorColumns roles;
  auto value = free.take_headed(kValueHeadings);
  roles.tag = free.take_headed(kTagHeadings);
  roles.unit = free.take_headed(kUnitHeadings);
  roles.quality = free.take_headed(kQualityHeadings);
  if (!roles.quality) roles.quality = take_quality_words(free, shape);
  // Beside "value", a column of numbers called "id" or "sensor" is only a tag if there are no other numbers.
  const bool numbered_tags = roles.tag && shape.columns[*roles.tag].kind == CellKind::kNumber;
  if (!demanded && numbered_tags && (!value || free.count(CellKind::kNumber) > 0)) return std::nullopt;

  if (!value && (roles.tag || demanded) && free.count(CellKind::kNumber) == 1)
    value = free.take_first(CellKind::kNumber);
  if (!roles.tag && demanded) roles.tag = free.take_first(CellKind::kText);
  if (!value || !roles.tag) return std::nullopt;
  roles.values = {*value};
  return roles;
}

/// Whether the column counts the rows, up or down.
bool counts_rows(const Sample& sample, std::size_t column) {
  const auto number = [&](const SampleRow& row) { return parse_plain_number(row[column].text, '.').value_or(NAN); };
  std::size_t steps = 0;
  for (std::size_t i = 1; i < sample.rows.size(); ++i) {
    steps += std::abs(number(sample.rows[i]) - number(sample.rows[i - 1])) == 1 ? 1 : 0;
  }
  return steps >= 2 && 10 * steps >= 9 * (sample.rows.size() - 1);
}

bool is_index_or_time(const TableShape& shape, const Sample& sample, std::size_t index) {
  const Column& column = shape.columns[index];
  if (is_time_heading(column.name)) return true;
  return shape.header_line > 0 && (!column.named || is_index_heading(column.name)) && counts_rows(sample, index);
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

}  // namespace

SensorColumns find_sensor_columns(const TableShape& shape, const Sample& sample, const TimeFormat& time,
                                  const TableOptions& options, std::string_view file, Notes& notes) {
  const Place header{file, shape.header_line};
  FreeColumns free(shape, time);
  if (auto roles = options.layout == "wide" ? std::nullopt : find_long_columns(shape, free, options.layout == "long")) {
    if (time.form == TimeFormat::Form::kNone) {
      refuse(header, "a table of tags and values needs a column of times; set time_column, or set layout to wide");
    }
    if (options.quality == "ignore") roles->quality.reset();
    note_unused(shape, free.indices(), "since a long table has only tag, time, value, quality and unit", notes);
    return *roles;
  }
  if (options.layout == "long") {
    refuse(header,
           "layout is long, but it is not clear which columns hold the tag and the value; call them tag and value");
  }

  SensorColumns roles;
  std::vector<std::size_t> unused;
  for (const FreeColumns all(shape, time); const std::size_t i : all.indices()) {
    (is_index_or_time(shape, sample, i) ? unused : roles.values).push_back(i);
  }
  note_unused(shape, unused, "as an index or a time rather than a tag", notes);
  if (shape.header_line == 0 && !time.uses(0) && counts_rows(sample, 0)) {
    notes.add("index", fmt::format("Column 1 of {} seems to count the rows; if so, exclude it.", file));
  }
  return roles;
}

}  // namespace millwatch::files
