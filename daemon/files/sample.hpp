#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/files/text_file.hpp"

namespace millwatch::files {

/// A stamp is a date with a time of day other than plain midnight.
enum class CellKind { kEmpty, kText, kNumber, kDate, kClock, kStamp };

CellKind kind_of(std::string_view cell);

struct SampleCell {
  std::string text;
  CellKind kind = CellKind::kEmpty;
};

struct SampleRow {
  std::uint64_t line = 0;
  std::vector<SampleCell> cells;

  /// Empty past the last cell.
  const SampleCell& operator[](std::size_t column) const;
  /// Through the last cell that is not empty.
  std::size_t used() const;
  /// The next column with text, since merged cells leave empty ones. Past the last cell if there is none.
  std::size_t next_used(std::size_t column) const;
};

/// The start of a file, from which its form is worked out.
struct Sample {
  char delimiter = ',';
  /// Without empty and noisy ones.
  std::vector<SampleRow> rows;
};

/// `delimiter` is the setting. Refuses a file that is empty or not text.
Sample take_sample(TextFile& file, std::string_view delimiter);

/// As the setting calls it.
std::string_view delimiter_name(char delimiter);

}  // namespace millwatch::files
