#include "daemon/files/stamps.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                      "may",       "june",     "july",     "august",
                                                      "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {"monday", "tuesday",  "wednesday", "thursday",
                                                       "friday", "saturday", "sunday"};

/// Takes pieces off the front of a text. A piece that is not there takes nothing.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  std::size_t left() const { return rest_.size(); }
  bool at_digit() const { return !done() && is_digit(rest_[0]); }

  std::size_t digits_ahead() const {
    std::size_t count = 0;
    while (count < rest_.size() && is_digit(rest_[count])) ++count;
    return count;
  }

  bool take(char c) {
    if (done() || rest_[0] != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  template <typename... Chars>
  bool take_any(Chars... choices) {
    return (take(choices) || ...);
  }

  /// In any letter case.
  bool take_word(std::string_view lower) {
    if (lower_case(rest_.substr(0, lower.size())) != lower) return false;
    rest_.remove_prefix(lower.size());
    return true;
  }

  void skip_blanks() {
    while (take(' ') || (!done() && !at_digit() && (take_word("\u202F") || take_word("\u00A0")))) continue;
  }

  bool take_number(int& value, std::size_t fewest_digits, std::size_t most_digits) {
    std::size_t count = 0;
    int number = 0;
    while (count < most_digits && count < rest_.size() && is_digit(rest_[count])) {
      number = number * 10 + (rest_[count++] - '0');
    }
    if (count < fewest_digits) return false;
    rest_.remove_prefix(count);
    value = number;
    return true;
  }

  /// The digits after a decimal mark, as a part of `unit`.
  Duration take_fraction(Duration unit) {
    Duration part{};
    for (int digit = 0; take_number(digit, 1, 1);) part += digit * (unit /= 10);
    return part;
  }

  /// One of the names, or at least its first three letters. `number` counts from 1.
  bool take_name(std::span<const std::string_view> names, int& number) {
    const auto is_letter = [](char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; };
    const std::size_t length = std::ranges::find_if_not(rest_, is_letter) - rest_.begin();
    if (length < 3) return false;
    const std::string word = lower_case(rest_.substr(0, length));
    const auto name = std::ranges::find_if(names, [&](std::string_view n) { return n.starts_with(word); });
    if (name == names.end()) return false;
    rest_.remove_prefix(length);
    number = static_cast<int>(name - names.begin()) + 1;
    return true;
  }

 private:
  std::string_view rest_;
};

/// Beside a month's name, where a blank or nothing at all will do.
void skip_punctuation(Cursor& text) {
  text.take_any('-', '/', '.', ',');
  text.skip_blanks();
}

bool take_last_year(Cursor& text, Stamp& stamp) {
  const std::size_t digits = text.digits_ahead();
  if (digits != 2 && digits != 4) return false;
  text.take_number(stamp.year, digits, digits);
  stamp.short_year = digits == 2;
  if (stamp.short_year) stamp.year += stamp.year < 69 ? 2000 : 1900;  // as POSIX has it
  return true;
}

bool take_year_first(Cursor& text, Stamp& stamp) {
  text.take_number(stamp.year, 4, 4);
  if (text.at_digit()) return text.take_number(stamp.month, 2, 2) && text.take_number(stamp.day, 2, 2);
  return text.take_any('-', '/', '.') &&
         (text.take_number(stamp.month, 1, 2) || text.take_name(kMonths, stamp.month)) &&
         text.take_any('-', '/', '.') && text.take_number(stamp.day, 1, 2) && !text.at_digit();
}

bool take_year_last(Cursor& text, Stamp& stamp) {
  if (text.take_name(kMonths, stamp.month)) {
    skip_punctuation(text);
    if (!text.take_number(stamp.day, 1, 2) || text.at_digit()) return false;
  } else {
    if (!text.take_number(stamp.day, 1, 2)) return false;
    if (text.take_any('/', '.', '-') && text.take_number(stamp.month, 1, 2)) {
      stamp.order_open = true;
      return text.take_any('/', '.', '-') && take_last_year(text, stamp);
    }
    text.skip_blanks();
    if (!text.take_name(kMonths, stamp.month)) return false;
  }
  skip_punctuation(text);
  return take_last_year(text, stamp);
}

bool take_half_day(Cursor& text, int& hour) {
  const bool morning = text.take_word("am") || text.take_word("a.m.");
  if (!morning && !text.take_word("pm") && !text.take_word("p.m.")) return true;
  if (hour > 12) return false;
  hour = hour % 12 + (morning ? 0 : 12);
  text.skip_blanks();
  return true;
}

bool take_offset(Cursor& text, Stamp& stamp) {
  if (text.take_any('Z', 'z') || text.take_word("utc") || text.take_word("gmt")) stamp.offset = 0min;
  const bool behind = text.take('-');
  if (!behind && !text.take('+')) return true;
  int hours = 0;
  int minutes = 0;
  if (!text.take_number(hours, 1, 2)) return false;
  if ((text.take(':') || text.at_digit()) && !text.take_number(minutes, 2, 2)) return false;
  stamp.offset = std::chrono::minutes{(behind ? -1 : 1) * (hours * 60 + minutes)};
  return hours <= 14 && minutes < 60;
}

/// Takes all that is left: 9:30, 09:30:00.25, 09.30.00 or 093000, and what follows it.
bool take_clock(Cursor& text, Stamp& stamp) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!text.take_number(hour, 1, 2)) return false;
  const bool compact = text.at_digit();
  const bool dotted = text.take('.');
  if (!(compact || dotted || text.take(':')) || !text.take_number(minute, 2, 2)) return false;
  Duration fraction{};
  if (compact ? text.at_digit() : text.take(dotted ? '.' : ':')) {
    if (!text.take_number(second, 2, 2)) return false;
    if (text.take_any('.', ',') || (text.take(':') && text.digits_ahead() == 3)) fraction = text.take_fraction(1s);
  } else if (dotted) {
    return false;  // 9.30 may be decimal hours
  }
  text.skip_blanks();
  if (!text.done() && !(take_half_day(text, hour) && take_offset(text, stamp) && text.done())) return false;
  stamp.clock = hour * 1h + minute * 1min + second * 1s + fraction;
  return minute < 60 && second <= 60 && stamp.clock <= 24h;
}

/// The quick way for exactly 09:30:00.
bool parse_usual_clock(std::string_view text, Stamp& stamp) {
  if (text.size() != 8 || text[2] != ':' || text[5] != ':') return false;
  const auto pair = [&](int i) {
    return is_digit(text[i]) && is_digit(text[i + 1]) ? (text[i] - '0') * 10 + text[i + 1] - '0' : 99;
  };
  const int hour = pair(0);
  const int minute = pair(3);
  const int second = pair(6);
  if (hour > 23 || minute > 59 || second > 59) return false;
  stamp.clock = hour * 1h + minute * 1min + second * 1s;
  return true;
}

}  // namespace

std::optional<TimePoint> Stamp::midnight(DateOrder order) const {
  const bool swapped = order_open && order == DateOrder::kMonthFirst;
  const auto date = std::chrono::year{year} / (swapped ? day : month) / (swapped ? month : day);
  if (year < 1800 || year > 2200 || !date.ok()) return std::nullopt;
  return std::chrono::sys_days{date};
}

std::optional<Stamp> parse_stamp(std::string_view written) {
  Cursor text(written);
  Stamp stamp;
  if (int weekday = 0; !text.at_digit() && text.take_name(kWeekdays, weekday)) skip_punctuation(text);
  if (!(text.digits_ahead() >= 4 ? take_year_first(text, stamp) : take_year_last(text, stamp))) return std::nullopt;
  if (text.done()) return stamp;
  text.take_any('T', 't', ',', '_', '-', ':');
  text.skip_blanks();
  stamp.clock_position = written.size() - text.left();
  return take_clock(text, stamp) ? std::optional(stamp) : std::nullopt;
}

bool parse_clock(std::string_view written, Stamp& stamp) {
  if (parse_usual_clock(written, stamp)) return true;
  Cursor text(written);
  return take_clock(text, stamp);
}

std::optional<TimePoint> parse_epoch(std::string_view text, Duration unit) {
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error != std::errc() || whole < 0 || whole > kLatestTime.time_since_epoch() / unit) return std::nullopt;
  Cursor rest(text.substr(end - text.data()));
  const Duration part = rest.take_any('.', ',') ? rest.take_fraction(unit) : Duration{};
  return rest.done() ? std::optional(TimePoint{whole * unit + part}) : std::nullopt;
}

std::optional<TimePoint> parse_serial(std::string_view text) {
  constexpr double kSerialOf1970 = 25569;
  constexpr double kSecondsInDay = 86400;
  const std::size_t mark = std::min(text.find_first_of(".,"), text.size());
  const auto days = parse_plain_number(text, mark < text.size() ? text[mark] : '.');
  // Below 61, spreadsheets disagree on the date, and the number is more likely a time of day.
  if (!days || *days < 61 || *days > 100'000) return std::nullopt;

  const double seconds = (*days - kSerialOf1970) * kSecondsInDay;
  const double last_digit = kSecondsInDay * std::pow(0.1, static_cast<double>(text.size() - mark) - 1);
  for (const double step : {60.0, 1.0}) {
    const double whole = std::round(seconds / step) * step;
    if (std::abs(whole - seconds) <= last_digit / 2 + 1e-4) return TimePoint{std::llround(whole) * 1s};
  }
  return TimePoint{std::llround(seconds * 1000) * 1ms};
}

}  // namespace millwatch::files
