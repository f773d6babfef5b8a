#include "daemon/files/sample.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "daemon/files/fields.hpp"
#include "daemon/files/numbers.hpp"
#include "daemon/files/stamps.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

/// In order of preference: a comma or a blank is often part of a cell, a tab or a semicolon seldom.
constexpr std::array kDelimiters = {'\t', ';', '|', ',', kBlank};

constexpr std::size_t kMostColumns = 100'000;

bool is_enough(std::size_t lines, std::size_t bytes) { return lines >= 1000 || (lines >= 24 && bytes >= 256 << 10); }

void refuse_unless_text(std::span<const std::string> lines, Place file) {
  if (lines.empty()) throw NoRows(file.file, "the file is empty");
  if (lines[0].starts_with("PK\x03\x04") || lines[0].starts_with("\xD0\xCF\x11\xE0")) {
    refuse(file, "this is a spreadsheet (.xlsx, .xls) or a zip archive; save the sheet as CSV, or unpack the archive");
  }
  if (2 * std::ranges::count_if(lines, has_noise) > std::ssize(lines)) {
    refuse(file, "this is binary data, or text that is not UTF-8; export it as CSV, or set encoding, say to UTF-16");
  }
}

std::vector<std::string> first_lines(TextFile& file) {
  std::vector<std::string> lines;
  LineReader reader(file);
  for (std::size_t bytes = 0; !is_enough(lines.size(), bytes) && reader.next(); bytes += reader.line().size()) {
    if (!trim(reader.line()).empty()) lines.emplace_back(reader.line());
  }
  return lines;
}

/// The bytes left in cells that are neither number nor time. None if the delimiter is not in most of the lines.
std::optional<std::size_t> unexplained_bytes(std::span<const std::string_view> lines, char delimiter) {
  Fields fields(delimiter);
  std::size_t bytes = 0;
  std::size_t divided = 0;
  for (const std::string_view line : lines) {
    fields.split(line);
    divided += fields.size() > 1 ? 1 : 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (kind_of(fields[i]) == CellKind::kText) bytes += fields[i].size();
    }
  }
  return 2 * divided >= lines.size() ? std::optional(bytes) : std::nullopt;
}

char guess_delimiter(std::span<const std::string> lines) {
  std::vector<std::string_view> rows;
  std::ranges::copy_if(lines, std::back_inserter(rows), has_digit);
  if (rows.empty()) return ',';
  const auto body = std::span(rows).last(std::min<std::size_t>((rows.size() + 1) / 2, 50));

  char best = ',';
  std::optional<std::size_t> fewest;
  for (const char delimiter : kDelimiters) {
    const auto bytes = unexplained_bytes(body, delimiter);
    // Blanks also pick the numbers out of names and sentences, so they must do far better.
    if (bytes && (!fewest || *bytes * (delimiter == kBlank ? 4 : 1) < *fewest)) {
      best = delimiter;
      fewest = bytes;
    }
  }
  return best;
}

char choose_delimiter(std::span<const std::string> lines, std::string_view setting) {
  for (const char delimiter : kDelimiters) {
    if (setting == delimiter_name(delimiter)) return delimiter;
  }
  const std::string& first = lines[0];
  const bool told_to_excel = first.size() > 4 && lower_case(first).starts_with("sep=");
  return told_to_excel ? first[4] : guess_delimiter(lines);
}

}  // namespace

CellKind kind_of(std::string_view cell) {
  if (cell.empty()) return CellKind::kEmpty;
  if (!has_digit(cell)) return CellKind::kText;
  if (is_number(cell)) return CellKind::kNumber;
  if (const auto stamp = parse_stamp(cell)) {
    return stamp->clock == Duration{} && !stamp->offset ? CellKind::kDate : CellKind::kStamp;
  }
  Stamp unused;
  return cell.find(':') != std::string_view::npos && parse_clock(cell, unused) ? CellKind::kClock : CellKind::kText;
}

const SampleCell& SampleRow::operator[](std::size_t column) const {
  static const SampleCell empty;
  return column < cells.size() ? cells[column] : empty;
}

std::size_t SampleRow::next_used(std::size_t column) const {
  std::size_t next = column + 1;
  while (next < cells.size() && cells[next].text.empty()) ++next;
  return next;
}

std::size_t SampleRow::used() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].kind == CellKind::kEmpty) --count;
  return count;
}

Sample take_sample(TextFile& file, std::string_view delimiter) {
  const std::vector<std::string> lines = first_lines(file);
  refuse_unless_text(lines, {file.name()});
  Sample sample{choose_delimiter(lines, delimiter)};

  LineReader reader(file);
  Fields fields(sample.delimiter);
  for (std::size_t bytes = 0; !is_enough(sample.rows.size(), bytes) && reader.next(); bytes += reader.line().size()) {
    fields.split(reader);
    if (fields.empty_from(0) || fields.noisy()) continue;
    if (fields.size() > kMostColumns) {
      refuse(reader.place(), "the line has " + count_of(fields.size(), "field") + "; a table has one row to a line");
    }
    SampleRow& row = sample.rows.emplace_back(SampleRow{reader.place().line});
    for (std::size_t i = 0; i < fields.size(); ++i) row.cells.push_back({std::string(fields[i]), kind_of(fields[i])});
  }
  return sample;
}

std::string_view delimiter_name(char delimiter) {
  switch (delimiter) {
    case ',':
      return "comma";
    case ';':
      return "semicolon";
    case '\t':
      return "tab";
    case '|':
      return "bar";
    case kBlank:
      return "blank";
    default:
      return "sep= character";
  }
}

}  // namespace millwatch::files
