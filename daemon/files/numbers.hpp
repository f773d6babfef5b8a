#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/files/wording.hpp"

namespace millwatch::files {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
bool has_digit(std::string_view text);

/// The quick way for most cells, such as -53.217: up to eight characters after the sign, all handled at once as the
/// bytes of one integer. False for anything else. Eight bytes past the cell must be readable, as in a LineReader's
/// line.
inline bool parse_short_number(std::string_view cell, char mark, double& value) {
  static constexpr std::array kPowers = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  static constexpr std::array kSigns = {1.0, -1.0};  // signs come at random, so a branch would be mispredicted
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  if (cell.empty() || !is_digit(cell.back()) || std::endian::native != std::endian::little) return false;
  const std::size_t negative = cell[0] == '-' ? 1 : 0;
  const std::size_t length = cell.size() - negative;
  if (length > 8) return false;

  // One digit to a byte, with the last in the top byte and zeros before the first.
  std::uint64_t digits = 0;
  std::memcpy(&digits, &cell[negative], 8);
  digits = (digits ^ (kEachByte * '0')) << (64 - 8 * length);

  std::size_t decimals = 0;
  if (const std::uint64_t above_nine = ((digits + kEachByte * 0x76) | digits) & (kEachByte * 0x80)) {
    decimals = std::countl_zero(above_nine) / 8;
    if ((above_nine & (above_nine - 1)) != 0 || cell[cell.size() - 1 - decimals] != mark) return false;
    const std::uint64_t before_mark = (above_nine >> 7) - 1;
    digits = (digits & (~before_mark << 8)) | ((digits & before_mark) << 8);
  }
  // Neighbours are joined into numbers of two digits, then four, then eight.
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  const auto whole = static_cast<std::uint32_t>(digits * 10'000 + (digits >> 32));
  value = whole / kPowers[decimals] * kSigns[negative];  // both are exact, so the quotient is correctly rounded
  return true;
}

/// A finite number as programs write it, filling the whole cell. `mark` is the decimal mark.
std::optional<double> parse_plain_number(std::string_view cell, char mark);
/// Also as spreadsheets show it: +5, −5, 5-, (5), and thousands in groups of three.
std::optional<double> parse_number(std::string_view cell, char mark);
/// With either decimal mark.
bool is_number(std::string_view cell);

/// Works out a file's decimal mark from its cells. 12,5 and 0,125 tell it; 1,234 does not.
class DecimalVote {
 public:
  explicit DecimalVote(char delimiter) : delimiter_(delimiter) {}

  /// `series` is a small number for the cell's tag.
  void add(std::string_view cell, std::size_t series, Place place);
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
  /// Per series: whether it has had a cell like 958, and one like 1.001. Together they suggest thousands.
  std::vector<std::pair<bool, bool>> forms_;
};

}  // namespace millwatch::files
