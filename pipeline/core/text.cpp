#include "pipeline/core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace millwatch {
namespace {

/// Levenshtein's.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

bool is_control(unsigned char c) { return c < 0x20 || c == 0x7F; }

std::string with_unit(const std::string& number, std::string_view unit) {
  return unit.empty() ? number : fmt::format("{} {}", number, unit);
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string printable(std::string_view text, std::size_t most_bytes) {
  std::size_t end = std::min(text.size(), most_bytes);
  while (end > 0 && end < text.size() && (text[end] & 0xC0) == 0x80) --end;  // not inside a UTF-8 character
  std::string safe(text.substr(0, end));
  std::ranges::replace_if(safe, is_control, '?');
  return end < text.size() ? safe + "..." : safe;
}

bool is_printable(std::string_view text, std::size_t most_bytes) {
  return text.size() <= most_bytes && std::ranges::none_of(text, is_control);
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string rough_amount(double value, std::string_view unit) {
  const bool whole = std::abs(value) >= 999.5 && std::abs(value) < 1e9;
  return with_unit(whole ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value), unit);
}

std::string exact_amount(double value, std::string_view unit) { return with_unit(fmt::format("{:.10g}", value), unit); }

std::string list_some(std::span<const std::string> names, std::size_t most) {
  if (names.size() < 2) return names.empty() ? "" : names[0];
  if (names.size() > most)
    return fmt::format("{} and {} more", fmt::join(names.first(most), ", "), names.size() - most);
  return fmt::format("{} and {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
}

std::string nearest(std::string_view word, std::span<const std::string> choices) {
  const std::string lower = lower_case(word.substr(0, 256));
  return *std::ranges::min_element(choices, {}, [&](const auto& c) { return edit_distance(lower, lower_case(c)); });
}

}  // namespace millwatch
