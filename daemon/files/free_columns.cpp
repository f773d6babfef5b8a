#include "daemon/files/free_columns.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <sstream>

#include "daemon/files/headings.hpp"
#include "daemon/files/numbers.hpp"

namespace millwatch::files {

std::vector<std::size_t> take_tag_columns(FreeColumns& free, const std::string& setting, Place header) {
  std::vector<std::size_t> parts;
  std::istringstream headings(setting);
  for (std::string heading; setting != "auto" && std::getline(headings, heading, '+');) {
    const auto column = free.take_headed(std::array<std::string_view, 1>{heading_key(heading)});
    if (!column) refuse(header, fmt::format("tag_column names {}, but no column is headed so", in_quotes(heading)));
    parts.push_back(*column);
  }
  return parts;
}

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

}  // namespace millwatch::files
