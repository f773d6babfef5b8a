#include "pipeline/sensors/tag_rules.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::sensors {
namespace {

bool is_pattern(const std::string& name) { return name.find('*') != std::string::npos; }

bool fits(const std::string& pattern, const std::string& tag) {
  if (!is_pattern(pattern)) return pattern == tag;
  std::string escaped;  // tags have brackets and backslashes in their names
  for (const char c : pattern) escaped.append(c == '[' || c == '?' || c == '\\' ? "\\" : "").push_back(c);
  return fnmatch(escaped.c_str(), tag.c_str(), 0) == 0;
}

[[noreturn]] void refuse(const Setting& setting, const NamedWords& line, std::string_view advice = "") {
  const std::string found = printable(fmt::format("{}", fmt::join(line.words, ", ")));
  throw InputError(fmt::format(
      "{}: {}{} is {}; {}", line.where, setting.key, line.name == "*" ? "" : " of " + printable(line.name),
      found.empty() ? "empty" : "'" + found + "'", advice.empty() ? "use " + setting.expectation() : advice));
}

std::vector<double> numbers_in(const Setting& setting, const NamedWords& line) {
  std::vector<double> numbers;
  for (std::string word : line.words) {
    if (lower_case(word).ends_with(".inf")) std::erase(word, '.');  // as YAML spells it
    const auto number = parse_number(word);
    if (!number) refuse(setting, line);
    numbers.push_back(*number);
  }
  return numbers;
}

TagRule read_role(const NamedWords& line) {
  for (const Role role : {v1::LearnedTag::MEASUREMENT, v1::LearnedTag::FLAT, v1::LearnedTag::COUNTER,
                          v1::LearnedTag::DISCRETE, v1::LearnedTag::OUTPUT}) {
    if (line.words.size() == 1 && lower_case(line.words[0]) == lower_case(v1::LearnedTag::Role_Name(role))) {
      return {.role = role};
    }
  }
  refuse(kRoles, line, "write {TAG: ROLE}, with one of measurement, flat, counter, discrete and output");
}

TagRule read_bad_values(const NamedWords& line) { return {.bad_values = numbers_in(kBadValues, line)}; }

TagRule read_range(const NamedWords& line) {
  const std::vector<double> ends = numbers_in(kValidRange, line);
  if (ends.size() != 2 || ends[0] >= ends[1]) refuse(kValidRange, line);
  return {.valid = Range{ends[0], ends[1]}};
}

/// From the right, since a tag's name may hold any of the signs.
std::optional<Condition> read_condition(std::string_view text) {
  const std::size_t last = text.find_last_of("<>=");
  if (last == std::string_view::npos || last == 0) return std::nullopt;
  const std::size_t first = text.find_last_not_of("<>=!", last) + 1;
  const std::string_view sign = text.substr(first, last + 1 - first);
  const auto bound = parse_number(trim(text.substr(last + 1)));
  const std::string tag(trim(text.substr(0, first)));
  if (!bound || tag.empty()) return std::nullopt;
  if (sign == "<" || sign == "<=") return Condition{tag, *bound, true, sign == "<=", false};
  if (sign == ">" || sign == ">=") return Condition{tag, *bound, false, sign == ">=", true};
  if (sign == "=" || sign == "==") return Condition{tag, *bound, false, true, false};
  if (sign == "!=") return Condition{tag, *bound, true, false, true};
  return std::nullopt;
}

/// "a < 1 and b < 2" would otherwise be a condition on a tag called "a < 1 and b".
bool joins_conditions(const std::string& tag) {
  return std::ranges::any_of(std::array{" and ", " or ", "&&", "||", ","}, [&](const char* joint) {
    const std::size_t at = lower_case(tag).find(joint);
    return at != std::string::npos && read_condition(std::string_view(tag).substr(0, at));
  });
}

}  // namespace

TagRules::TagRules(const Settings& settings) {
  for (const auto& [setting, read] : {std::pair(&kRoles, &read_role), std::pair(&kBadValues, &read_bad_values),
                                      std::pair(&kValidRange, &read_range)}) {
    for (const NamedWords& line : settings.named(*setting)) {
      lines_.push_back({line.name, read(line)});
      mentions_.push_back({line.name, fmt::format("{}: {}", line.where, setting->key)});
    }
  }
  std::ranges::stable_partition(lines_, is_pattern, &Line::pattern);

  for (const std::string& text : settings.list(kSuppressWhen)) {
    const auto condition = read_condition(text);
    if (!condition || joins_conditions(condition->tag) || is_pattern(condition->tag)) {
      throw settings.error(kSuppressWhen, fmt::format("suppress_when has '{}', which does not compare one tag with one "
                                                      "number; use {}",
                                                      printable(text), kSuppressWhen.takes));
    }
    conditions_.push_back(*condition);
    mentions_.push_back({condition->tag, settings.error(kSuppressWhen, kSuppressWhen.key).what()});
  }
}

TagRule TagRules::of(const std::string& tag) const {
  TagRule rule;
  for (const Line& line : lines_) {
    if (!fits(line.pattern, tag)) continue;
    if (line.rule.role) rule.role = line.rule.role;
    if (line.rule.valid) rule.valid = line.rule.valid;
    std::ranges::copy(line.rule.bad_values, std::back_inserter(rule.bad_values));
  }
  return rule;
}

std::vector<std::string> TagRules::unmatched(std::span<const std::string> tags) const {
  std::vector<std::string> problems;
  for (const Mention& mention : mentions_) {
    if (std::ranges::any_of(tags, [&](const std::string& tag) { return fits(mention.pattern, tag); })) continue;
    problems.push_back(fmt::format("{} names '{}', which is not among the tags; the nearest is '{}'", mention.setting,
                                   printable(mention.pattern), nearest(mention.pattern, tags)));
  }
  return problems;
}

}  // namespace millwatch::sensors
