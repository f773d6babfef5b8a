#include "daemon/files/table_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "daemon/files/fields.hpp"
#include "daemon/files/headings.hpp"
#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

using Rows = std::span<const SampleRow>;

bool is_dated(CellKind kind) { return kind == CellKind::kDate || kind == CellKind::kStamp; }

bool has_time_heading(const SampleRow& row) {
  return std::ranges::any_of(row.cells, [](auto& c) { return c.kind == CellKind::kText && is_time_heading(c.text); });
}

/// The rows that are surest to be data: of the later half of those with values, the ones of the commonest length.
std::vector<const SampleRow*> typical_rows(Rows rows) {
  std::vector<const SampleRow*> typical;
  for (const SampleRow& row : rows) {
    const auto is_value = [](auto& cell) { return cell.kind != CellKind::kText && cell.kind != CellKind::kEmpty; };
    if (std::ranges::any_of(row.cells, is_value) && !is_summary_label(row[0].text)) typical.push_back(&row);
  }
  typical.erase(typical.begin(), typical.begin() + std::ssize(typical) / 2);
  // In a short file, one broken line can tie with the good ones; then the earlier rows decide.
  std::map<std::size_t, std::pair<int, int>, std::greater<>> lengths;
  for (const SampleRow* row : typical) ++lengths[row->cells.size()].first;
  for (const SampleRow& row : rows) ++lengths[row.cells.size()].second;
  const auto commonest = std::ranges::max_element(lengths, {}, [](auto& length) { return length.second; });
  std::erase_if(typical, [&](const SampleRow* row) { return row->cells.size() != commonest->first; });
  return typical;
}

Column describe_column(std::span<const SampleRow* const> rows, std::size_t index) {
  std::map<CellKind, int> votes;
  for (const SampleRow* row : rows) {
    // Values outweigh the words that stand in for missing ones.
    const CellKind kind = (*row)[index].kind;
    votes[kind] += kind == CellKind::kEmpty ? 0 : kind == CellKind::kText ? 1 : 4;
  }
  if (votes.contains(CellKind::kStamp)) votes[CellKind::kStamp] += std::exchange(votes[CellKind::kDate], 0);
  const CellKind kind = std::ranges::max_element(votes, {}, [](auto& vote) { return vote.second; })->first;
  const SampleRow& example = **std::ranges::find(rows, kind, [&](auto* row) { return (*row)[index].kind; });
  return {.name = std::to_string(index + 1), .kind = kind, .example = example[index].text};
}

/// Tells the rows above a table from those in it, by comparing them with the columns of its typical rows.
class RowJudge {
 public:
  explicit RowJudge(const TableShape& shape) : shape_(shape) {}

  bool is_data(const SampleRow& row) const {
    const auto dated = std::ranges::find_if(shape_.columns, is_dated, &Column::kind);
    if (dated == shape_.columns.end()) return is_mostly_numbers(row);
    return is_dated(row[dated - shape_.columns.begin()].kind) && row.cells.size() >= shape_.needed_fields;
  }

  bool is_mostly_numbers(const SampleRow& row) const {
    const auto numbers = count_over_numbers(row, [](auto& cell) { return cell.kind == CellKind::kNumber; });
    const auto missing = count_over_numbers(row, [](auto& cell) { return is_missing_word(cell.text); });
    return 2 * (numbers + missing) > filled(row) && !has_time_heading(row) && !numbers_the_columns(row);
  }

  bool is_units(const SampleRow& row) const {
    return row.cells.size() <= shape_.usual_fields + 1 && units(row) > 0 && 2 * units(row) >= filled(row);
  }

  /// 0 if the row cannot be the header. Headings differ from each other, and are words more often than numbers.
  std::size_t header_score(const SampleRow& row) const {
    const bool fits = row.used() <= shape_.usual_fields && row.cells.size() >= shape_.needed_fields;
    if (!fits || 2 * filled(row) < count_over_numbers(row, [](auto&) { return true; })) return 0;
    if (is_mostly_numbers(row) && !has_numbered_headings(row)) return 0;
    std::set<std::string_view> seen;
    std::size_t score = 0;
    for (const auto& [text, kind] : row.cells) {
      if (is_dated(kind)) return 0;
      if (!text.empty() && seen.insert(text).second) score += kind == CellKind::kText ? 2 : 1;
    }
    // "Time" marks the header, except in rows such as "Time,Value,Value" and "Time,°C,bar".
    const bool names_nothing = filled(row) >= 2 && (seen.size() <= 2 || 2 * units(row) > filled(row));
    return score + (has_time_heading(row) && !names_nothing ? 3 : 0);
  }

 private:
  template <typename Test>
  std::size_t count_over_numbers(const SampleRow& row, Test test) const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < shape_.columns.size(); ++i) {
      if (shape_.columns[i].kind == CellKind::kNumber && test(row[i])) ++count;
    }
    return count;
  }

  std::size_t units(const SampleRow& row) const {
    return count_over_numbers(row, [](auto& cell) { return is_unit(cell.text); });
  }

  std::size_t filled(const SampleRow& row) const {
    return count_over_numbers(row, [](auto& cell) { return !cell.text.empty(); });
  }

  /// As pandas does for columns without names: "0,1,2" or ",0,1", above rows with fractions.
  bool numbers_the_columns(const SampleRow& row) const {
    const std::size_t first = row[0].text.empty() ? 1 : 0;
    for (std::size_t i = first; i < row.cells.size(); ++i) {
      if (row[i].text != std::to_string(i - first)) return false;
    }
    const auto has_fraction = [](const Column& column) { return column.example.find('.') != std::string::npos; };
    return row.cells.size() >= 3 && shape_.delimiter != kBlank && std::ranges::any_of(shape_.columns, has_fraction);
  }

  /// As in ",101,102", above a column of times.
  bool has_numbered_headings(const SampleRow& row) const {
    return is_dated(shape_.columns[0].kind) && !has_digit(row[0].text) &&
           std::ranges::none_of(row.cells,
                                [](auto& cell) { return cell.text.find_first_of(".,") != std::string::npos; });
  }

  const TableShape& shape_;
};

/// Between blanks, "# a b" has two headings, and "time a" may head a date, a clock and a value.
void align_headings(SampleRow& row, const TableShape& shape) {
  if (row[0].text == "#" && row.cells.size() > shape.usual_fields) row.cells.erase(row.cells.begin());
  const auto clock = std::ranges::find(shape.columns, CellKind::kClock, &Column::kind) - shape.columns.begin();
  if (clock > 0 && row.cells.size() + 1 == shape.usual_fields && is_time_heading(row[clock - 1].text) &&
      clock < std::ssize(shape.columns)) {
    row.cells.insert(row.cells.begin() + clock, SampleCell{});
  }
}

/// Null if the data begins without one.
const SampleRow* find_header(Rows rows, const TableShape& shape) {
  constexpr std::size_t kMostDetails = 20;
  const RowJudge judge(shape);
  const SampleRow* header = nullptr;
  std::size_t best = 0;
  const auto is_better = [&](const SampleRow& row) { return has_time_heading(row) && judge.header_score(row) > best; };
  for (; !rows.empty(); rows = rows.subspan(1)) {
    if (judge.is_data(rows[0])) {
      // "Exported,2024-03-11" can pass for data, but then a better header follows.
      if (std::ranges::none_of(rows.first(std::min(rows.size(), kMostDetails)), is_better)) break;
      continue;
    }
    // Of equals the first is the header and the rest describe its columns, unless an empty line parts them.
    const std::size_t score = judge.header_score(rows[0]);
    const bool parted = header != nullptr && rows[0].line > rows.data()[-1].line + 1 && !judge.is_units(rows[0]);
    if (score > best || (score == best && parted)) {
      header = rows.data();
      best = score;
    }
  }
  return header;
}

void take_names(const SampleRow& header, Place place, TableShape& shape) {
  shape.header_line = header.line;
  shape.needed_fields = std::max(shape.needed_fields, header.used());
  shape.columns.resize(std::min(shape.columns.size(), header.cells.size()));
  for (std::size_t i = 0; i < shape.columns.size(); ++i) {
    Column& column = shape.columns[i];
    column.named = !header[i].text.empty();
    if (column.named) column.name = to_name(header[i].text, place);
  }
}

void take_units(const SampleRow& units, Place place, TableShape& shape) {
  for (std::size_t i = 0; i < shape.columns.size(); ++i) {
    std::string_view unit = units[i].text;
    if (unit.size() >= 2 && is_unit(unit) && (unit[0] == '[' || unit[0] == '(')) unit = unit.substr(1, unit.size() - 2);
    if (unit != "-") shape.columns[i].unit = to_name(trim(unit), place);
  }
}

/// Words straight above the data are a header that does not fit it, unless they are plainly a title or a comment.
void refuse_if_misfit(const SampleRow& row, std::string_view file, const TableShape& shape) {
  if (row.line + 1 != shape.first_row_line || row[0].text.starts_with('#') || row[0].text.starts_with("sep=")) return;
  if (row.used() == 1 && (shape.needed_fields > 2 || row.cells.size() > 1)) return;
  refuse({file, row.line},
         fmt::format("the header has {}, but the rows below it have {}, split at each {}; give every "
                     "column a name, put quotes around cells that hold the delimiter, or set delimiter",
                     count_of(row.used(), "field"), shape.needed_fields, delimiter_name(shape.delimiter)));
}

TableShape shape_of_typical_rows(const Sample& sample, std::string_view file) {
  const auto typical = typical_rows(sample.rows);
  if (typical.empty()) {
    if (sample.rows.size() <= 1) throw NoRows(file, "there are no rows of data below the header");
    refuse({file},
           "there are no rows of numbers; if this is a table, its cells must be divided by commas, semicolons, "
           "tabs or blanks (see delimiter)");
  }
  TableShape shape{.delimiter = sample.delimiter, .usual_fields = typical[0]->cells.size()};
  for (std::size_t i = 0; i < shape.usual_fields; ++i) {
    shape.columns.push_back(describe_column(typical, i));
    if (shape.columns[i].kind != CellKind::kEmpty) shape.needed_fields = i + 1;
  }
  return shape;
}

}  // namespace

TableShape find_shape(Sample& sample, std::string_view file, Notes& notes) {
  TableShape shape = shape_of_typical_rows(sample, file);
  if (shape.delimiter == kBlank) {
    for (SampleRow& row : sample.rows) align_headings(row, shape);
  }
  const RowJudge judge(shape);
  const Rows rows = sample.rows;
  const SampleRow* header = find_header(rows, shape);
  const auto below = rows.begin() + (header != nullptr ? header - rows.data() + 1 : 0);
  const auto data =
      std::find_if(below, rows.end(), [&](auto& r) { return judge.is_data(r) || judge.is_mostly_numbers(r); });
  if (data == rows.end()) refuse({file}, "there are no rows of data below the header");
  shape.first_row_line = data->line;

  const auto units = std::find_if(below, data, [&](auto& row) { return header != nullptr && judge.is_units(row); });
  if (header != nullptr) take_names(*header, {file, header->line}, shape);
  if (units != data) take_units(*units, {file, units->line}, shape);
  if (header == nullptr && data != rows.begin()) refuse_if_misfit(data[-1], file, shape);

  std::vector<std::string> skipped;
  for (auto row = rows.begin(); row != data; ++row) {
    if (&*row != header && row != units) skipped.push_back(std::to_string(row->line));
  }
  if (!skipped.empty()) {
    notes.add("title", fmt::format("Skipped {} {} of {} as a title or remarks.", skipped.size() == 1 ? "line" : "lines",
                                   list_some(skipped), file));
  }
  std::erase_if(sample.rows,
                [&](auto& row) { return row.line < shape.first_row_line || row.cells.size() != shape.usual_fields; });
  return shape;
}

}  // namespace millwatch::files
