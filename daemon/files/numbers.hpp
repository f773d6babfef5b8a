#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/files/wording.hpp"

namespace millwatch::files {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool has_digit(std::string_view text);

/// A finite number as programs write it, filling the whole cell. `mark` is the decimal mark.
inline std::optional<double> parse_plain_number(std::string_view cell, char mark) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto result =
      fast_float::from_chars_advanced(cell.data(), end, value, fast_float::parse_options(fast_float::general, mark));
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

/// Also as spreadsheets show it: +5, −5, 5-, (5), and thousands in groups of three.
std::optional<double> parse_number(std::string_view cell, char mark);
/// With either decimal mark.
bool is_number(std::string_view cell);

/// Works out a file's decimal mark from its cells. 12,5 and 0,125 tell it; 1,234 does not.
class DecimalVote {
 public:
  explicit DecimalVote(char delimiter) : delimiter_(delimiter) {}

  void add(std::string_view cell, Place place);
  /// Whether more cells are unlikely to change the result.
  bool settled() const;
  /// Refuses a file that uses both marks, or that could well mean either. Notes a lesser doubt.
  char result(std::string_view file, Notes& notes) const;

 private:
  struct Evidence {
    std::uint64_t count = 0;
    std::string cell;
    std::uint64_t line = 0;
  };

  char delimiter_;
  Evidence point_;
  Evidence comma_;
  Evidence perhaps_point_;
  Evidence perhaps_comma_;
};

}  // namespace millwatch::files
