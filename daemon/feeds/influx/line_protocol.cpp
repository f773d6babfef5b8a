#include "daemon/feeds/influx/line_protocol.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::influx {
namespace {

using namespace std::chrono_literals;

/// A body with more is something else.
constexpr std::uint64_t kMostBadLines = 10'000;
constexpr std::size_t kLongestText = 64 << 10;
constexpr const char* kForm = "write MEASUREMENT[,TAG=TEXT] FIELD=NUMBER[,FIELD=NUMBER] [TIME]";

struct Point {
  std::string measurement;
  std::map<std::string, std::string> tags;
  std::vector<std::pair<std::string, double>> fields;
  v1::SparseSamples::Quality quality = v1::SparseSamples::GOOD;
  std::string_view time;
};

bool is_among(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

template <class Integer>
std::optional<Integer> whole(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

double number_of(const std::string& key, std::string_view text) {
  std::optional<double> number;
  if (text.ends_with('i')) {
    number = whole<std::int64_t>(text.substr(0, text.size() - 1));
  } else if (text.ends_with('u')) {
    number = whole<std::uint64_t>(text.substr(0, text.size() - 1));
  } else if (!text.empty()) {
    number = files::parse_plain_number(text, '.');
  }
  if (number) return *number;
  const std::string word = lower_case(text);
  if (word == "t" || word == "true") return 1;
  if (word == "f" || word == "false") return 0;
  if (word == "nan") return NAN;
  throw BadData(fmt::format("{} is '{}'; write a number such as 1.5 or 7i, true or false, or text in double quotes",
                            printable(key), printable(text)));
}

/// As Telegraf's OPC UA input words it.
v1::SparseSamples::Quality quality_of(std::string_view text) {
  const std::string words = lower_case(text);
  if (words.find("bad") != std::string::npos) return v1::SparseSamples::BAD;
  return words.find("uncertain") != std::string::npos ? v1::SparseSamples::UNCERTAIN : v1::SparseSamples::GOOD;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  }

  std::size_t left() const { return rest_.size(); }

  /// Past empty lines and comments. False at the end.
  bool find_point() {
    for (skip(" \t\r\n"); rest_.starts_with('#'); skip(" \t\r\n")) skip_line();
    return !rest_.empty();
  }

  void skip_line() { until("\n"); }

  Point point() {
    Point point{.measurement = name(", ")};
    while (take(',')) {
      std::string key = this->key();
      point.tags[std::move(key)] = name(", ");
    }
    skip(" ");
    do {
      std::string key = this->key();
      if (!take('"')) {
        point.fields.emplace_back(key, number_of(key, until(", \t\r\n")));
      } else if (const std::string_view text = quoted(); lower_case(key) == "quality") {
        point.quality = quality_of(text);
      }
    } while (take(','));
    if (!rest_.empty() && !is_among(rest_[0], " \t\r\n")) throw BadData(kForm);
    point.time = trim(until("\n"));
    return point;
  }

 private:
  void skip(std::string_view blanks) { rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size())); }

  bool take(char wanted) {
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string_view until(std::string_view stops) {
    const std::string_view part = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(part.size());
    return part;
  }

  /// A backslash that escapes nothing stands for itself.
  std::string name(std::string_view stops) {
    std::string text;
    for (; !rest_.empty() && rest_[0] != '\n' && !is_among(rest_[0], stops); rest_.remove_prefix(1)) {
      if (rest_[0] == '\\' && rest_.size() > 1 && is_among(rest_[1], ",= \\")) rest_.remove_prefix(1);
      text += rest_[0];
    }
    if (text.empty()) throw BadData(fmt::format("a name is missing; {}", kForm));
    return text;
  }

  std::string key() {
    std::string key = name(",= ");
    if (take('=')) return key;
    throw BadData(fmt::format("'{}' has no value; {}, with a point for decimals and \\ before a blank in a name",
                              printable(key), kForm));
  }

  /// It may span lines.
  std::string_view quoted() {
    std::size_t end = 0;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) throw BadData("a text has no closing quote");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  std::string_view rest_;
};

TimePoint time_of(std::string_view text, std::optional<Duration> precision, TimePoint now) {
  if (text.empty()) return now;
  const std::optional<std::int64_t> count = whole<std::int64_t>(text);
  if (!count)
    throw BadData(fmt::format("the time is '{}'; write a whole number, and no blank between fields", printable(text)));
  const Duration unit = precision.value_or(1ns);
  if (*count < kEarliestTime.time_since_epoch() / unit || *count >= kLatestTime.time_since_epoch() / unit)
    throw BadData(fmt::format("the time {} is not from 1900 to 2149; check the parameter precision", *count));
  for (const auto& [name, meant] : {std::pair<const char*, Duration>("s", 1s), {"ms", 1ms}, {"us", 1us}}) {
    const Duration today = now.time_since_epoch();
    if (!precision && *count > (today - std::chrono::years{20}) / meant && *count < (today + 24h) / meant)
      throw BadData(
          fmt::format("in nanoseconds, the time {} is in 1970; add precision={}, or else precision=ns", *count, name));
  }
  return TimePoint{*count * unit};
}

std::vector<Sample> samples_of(const Point& point, TimePoint time, const TagPattern& pattern, TagOwners& owners) {
  std::string series = point.measurement;
  for (const auto& [key, value] : point.tags) series += fmt::format(",{}={}", key, value);
  const Origin origin(std::move(series));
  std::vector<Sample> samples;
  for (const auto& [field, value] : point.fields) {
    std::string tag = pattern.fill([&](const std::string& key) -> std::optional<std::string_view> {
      if (key == "field") return field;
      if (key == "measurement") return point.measurement;
      if (!point.tags.contains(key)) return std::nullopt;
      return point.tags.at(key);
    });
    owners.claim(tag, origin, time);
    samples.push_back({std::move(tag), time, value, point.quality});
  }
  return samples;
}

}  // namespace

Lines read_lines(std::string_view body, std::optional<Duration> precision, TimePoint now, const TagPattern& pattern,
                 TagOwners& owners) {
  Lines lines;
  for (Scanner scanner(body); scanner.find_point();) {
    const Scanner before = scanner;
    try {
      const Point point = scanner.point();
      for (const Sample& sample : samples_of(point, time_of(point.time, precision, now), pattern, owners))
        lines.samples.add(sample);
    } catch (const BadData& problem) {
      if (lines.bad_lines++ == 0)
        lines.problem.emplace(
            fmt::format("line {}: {}", 1 + std::count(body.begin(), body.end() - before.left(), '\n'), problem.what()),
            problem.problem());
      if (lines.bad_lines == kMostBadLines) {
        lines.problem = BadData(fmt::format("{}. Nothing after the last bad line is read", lines.problem->what()),
                                lines.problem->problem());
        break;
      }
      // A stray quote must not take the next lines along.
      if (before.left() - scanner.left() < kLongestText) scanner = before;
      scanner.skip_line();
    }
  }
  return lines;
}

}  // namespace millwatch::influx
