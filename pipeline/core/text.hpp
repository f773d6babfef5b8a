#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace millwatch {

/// Without spaces, tabs and line ends at either end.
std::string_view trim(std::string_view text);
/// ASCII letters only.
std::string lower_case(std::string_view text);
/// Users' text made safe for a terminal or a log line: control characters become '?', and long text is cut.
std::string printable(std::string_view text, std::size_t most_bytes = 80);
/// Whether that would leave it as it is.
bool is_printable(std::string_view text, std::size_t most_bytes);
/// "1 row", "2 rows".
std::string count_of(std::uint64_t count, std::string_view noun);
/// Three digits, and no exponent at the sizes that plants have: "0.812 t/h", "14500".
std::string rough_amount(double value, std::string_view unit = "");
/// As a sensor would have sent it: "888.8 °C".
std::string exact_amount(double value, std::string_view unit = "");
/// "a, b, c and 12 more".
std::string list_some(std::span<const std::string> names, std::size_t most = 5);
/// The choice that takes the fewest edits to reach, whatever the letter case. There must be one.
std::string nearest(std::string_view word, std::span<const std::string> choices);

}  // namespace millwatch
