#include "daemon/files/numbers.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace millwatch::files {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

/// Removes the sign, wherever it stands, and returns it.
double take_sign(std::string_view& text) {
  if (take_prefix(text, "-") || take_prefix(text, "\u2212")) return -1;
  if (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
    return -1;
  }
  if (text.ends_with('-')) {
    text.remove_suffix(1);
    return -1;
  }
  take_prefix(text, "+");
  return 1;
}

bool take_thousands_separator(std::string_view& text, char mark) {
  const auto separators = {mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
  return std::ranges::any_of(separators, [&](const char* separator) { return take_prefix(text, separator); });
}

std::optional<double> parse_grouped(std::string_view text, char mark) {
  std::string plain(take_digits(text));
  if (plain.empty() || plain.size() > 3 || plain[0] == '0') return std::nullopt;
  while (take_thousands_separator(text, mark)) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  return parse_plain_number(plain.append(text), mark);
}

}  // namespace

bool has_digit(std::string_view text) { return std::ranges::any_of(text, is_digit); }

[[gnu::flatten]] std::optional<double> parse_plain_number(std::string_view cell, char mark) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto result = fast_float::from_chars_advanced(std::to_address(cell.begin()), end, value,
                                                      fast_float::parse_options(fast_float::general, mark));
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<double> parse_number(std::string_view cell, char mark) {
  if (const auto plain = parse_plain_number(cell, mark)) return plain;
  const double sign = take_sign(cell);
  if (cell.empty() || (!is_digit(cell[0]) && cell[0] != mark)) return std::nullopt;
  auto size = parse_plain_number(cell, mark);
  if (!size) size = parse_grouped(cell, mark);
  return size ? std::optional(sign * *size) : std::nullopt;
}

bool is_number(std::string_view cell) {
  return has_digit(cell) && (parse_number(cell, '.') || parse_number(cell, ','));
}

void DecimalVote::add(std::string_view cell, std::size_t series, Place place) {
  if (series >= forms_.size()) forms_.resize(series + 1);
  const auto mark = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
  if (mark == cell.end()) {
    forms_[series].first |= cell.size() == 3 && std::ranges::all_of(cell, is_digit);
    return;
  }
  const bool point = parse_number(cell, '.').has_value();
  const bool comma = parse_number(cell, ',').has_value();
  if (!point && !comma) return;
  forms_[series].second |= point && comma && cell.size() == 5;
  Evidence& either = *mark == '.' ? perhaps_point_ : perhaps_comma_;
  Evidence& evidence = point && comma ? either : point ? point_ : comma_;
  if (evidence.count++ == 0) evidence = {1, std::string(cell), place.line};
}

bool DecimalVote::settled() const {
  return point_.count + comma_.count > 0 ||
         (delimiter_ != ';' && perhaps_point_.count > 0 && perhaps_comma_.count == 0);
}

char DecimalVote::result(std::string_view file, Notes& notes) const {
  const auto [fewer, more] = std::minmax(point_.count, comma_.count);
  if (fewer > 2 || fewer * 10 > more) {  // a stray cell or two are counted as unreadable instead
    refuse({file, comma_.line}, fmt::format("{} has a decimal comma, but {} on line {} has a point; set decimal to "
                                            "point or comma, and the others count as missing",
                                            in_quotes(comma_.cell), in_quotes(point_.cell), point_.line));
  }
  if (more > 0) return point_.count > comma_.count ? '.' : ',';

  // Semicolons are what a decimal comma leads to. Elsewhere 1,234 is as likely to be over a thousand.
  if (perhaps_comma_.count > 0 && (delimiter_ != ';' || perhaps_point_.count > 0)) {
    refuse({file, perhaps_comma_.line}, fmt::format("the comma in {} may mark decimals or thousands; set decimal to "
                                                    "comma if it marks decimals, or else to point",
                                                    in_quotes(perhaps_comma_.cell)));
  }
  const bool comma = perhaps_comma_.count > 0;
  const Evidence& doubt = comma ? perhaps_comma_ : perhaps_point_;
  if (std::ranges::count(forms_, std::pair(true, true)) > 0) {
    refuse({file, doubt.line},
           fmt::format("{} may be over a thousand, as the file also has whole hundreds; set decimal "
                       "to {} if it is, or else to {}",
                       in_quotes(doubt.cell), comma ? "point" : "comma", comma ? "comma" : "point"));
  }
  if (doubt.count > 0 && delimiter_ == ';') {
    notes.add("decimal", fmt::format("Numbers such as {} ({}) were read as having three decimals; if they are "
                                     "thousands, set decimal to {}.",
                                     in_quotes(doubt.cell), Place{file, doubt.line}.text(), comma ? "point" : "comma"));
  }
  return comma ? ',' : '.';
}

}  // namespace millwatch::files
