#include "pipeline/core/quantity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "pipeline/core/text.hpp"

namespace millwatch {

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units) {
  std::optional<double> total;
  while (!(text = trim(text)).empty()) {
    double number = 0;
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;
    text = trim({rest, text.end()});
    const std::string_view symbol{text.begin(),
                                  std::ranges::find_if_not(text, [](unsigned char c) { return std::isalpha(c); })};
    const auto unit = std::ranges::find(units, lower_case(symbol), [](const Unit& u) { return lower_case(u.symbol); });
    if (unit == units.end()) return std::nullopt;
    total = total.value_or(0) + number * unit->size;
    text.remove_prefix(symbol.size());
  }
  return total;
}

std::string format_quantity(std::int64_t amount, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    const auto size = static_cast<std::int64_t>(unit.size);
    if (amount != 0 && amount % size == 0) return fmt::format("{}{}", amount / size, unit.symbol);
  }
  return fmt::format("{}{}", static_cast<double>(amount) / units.back().size, units.back().symbol);
}

}  // namespace millwatch
