#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace millwatch {

struct Unit {
  std::string_view symbol;
  double size;
};

/// Adds up terms such as "1d 12h". Each is a number, not negative, and one of the units in any letter case.
std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units);

/// In the first of the units that keeps it whole, or else in the last.
std::string format_quantity(std::int64_t amount, std::span<const Unit> units);

}  // namespace millwatch
