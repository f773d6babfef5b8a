#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/files/sample.hpp"
#include "daemon/files/wording.hpp"

namespace millwatch::files {

struct Column {
  /// Its number from 1, if it has no heading.
  std::string name;
  bool named = false;
  std::string unit;
  /// Of its usual cells near the start of the file.
  CellKind kind = CellKind::kEmpty;
  /// One of those cells.
  std::string example;
};

/// Where a file's table is, and what its columns hold.
struct TableShape {
  char delimiter = ',';
  /// 0 if there is no header.
  std::uint64_t header_line = 0;
  std::uint64_t first_row_line = 0;
  std::vector<Column> columns;
  /// In most rows. Trailing delimiters can make this more than there are columns.
  std::size_t usual_fields = 0;
  /// Through the last column that has a heading or a value.
  std::size_t needed_fields = 0;
  /// Rows may have any length, which the caller checks.
  bool ragged = false;
};

/// Finds the header among titles, export details, group names and units, and drops all but rows of data from `sample`.
TableShape find_shape(Sample& sample, std::string_view file, Notes& notes);

}  // namespace millwatch::files
