#include "pipeline/alarms/alarm_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::size_t kLongestGuidance = 2000;

/// Kinds may be typed in any letter case.
std::optional<std::string> kind_named(const std::string& name) {
  for (int kind = 1; kind < v1::Alarm::Kind_ARRAYSIZE; ++kind) {
    if (lower_case(v1::Alarm::Kind_Name(kind)) == lower_case(name)) return v1::Alarm::Kind_Name(kind);
  }
  return std::nullopt;
}

std::optional<v1::Alarm::Priority> parse_priority(const std::string& word) {
  for (const auto priority : {v1::Alarm::LOW, v1::Alarm::MEDIUM, v1::Alarm::HIGH}) {
    if (lower_case(v1::Alarm::Priority_Name(priority)) == lower_case(word)) return priority;
  }
  return std::nullopt;
}

std::optional<std::string> parse_guidance(const std::string& text) {
  std::string line(trim(text));
  std::ranges::replace(line, '\n', ' ');
  return line.size() <= kLongestGuidance ? std::optional(printable(line, kLongestGuidance)) : std::nullopt;
}

std::optional<Duration> parse_delay(const std::string& word) {
  const auto delay = parse_duration(word);
  return delay && delay >= Duration{0} && delay <= std::chrono::days{366} ? delay : std::nullopt;
}

/// The line for an alarm's kind, or else the one for all.
template <class Value>
Value general(const std::map<std::string, Value>& lines, const v1::Alarm& alarm, const Value& fallback) {
  if (const auto line = lines.find(v1::Alarm::Kind_Name(alarm.kind())); line != lines.end()) return line->second;
  return lines.contains("*") && !is_own_trouble(alarm.kind()) ? lines.at("*") : fallback;
}

/// What holds for each of an alarm's causes, so that a tag's own line never plays down the others.
template <class Value>
std::vector<Value> by_cause(const std::map<std::string, Value>& lines, const v1::Alarm& alarm, const Value& fallback) {
  std::vector values(std::max(alarm.causes_size(), 1), general(lines, alarm, fallback));
  for (int i = 0; i < alarm.causes_size(); ++i) {
    if (const auto line = lines.find(alarm.causes(i).name()); line != lines.end()) values[i] = line->second;
  }
  return values;
}

}  // namespace

bool is_own_trouble(v1::Alarm::Kind kind) {
  return kind == v1::Alarm::STORAGE_FAILED || kind == v1::Alarm::GPU_FAILED || kind == v1::Alarm::STREAM_FAILED;
}

bool runs_by_clock(v1::Alarm::Kind kind) {
  return is_own_trouble(kind) || kind == v1::Alarm::STREAM_SILENT || kind == v1::Alarm::LINK_LOST;
}

template <class Value, class Parse>
AlarmRules::ByName<Value> AlarmRules::read(const Settings& settings, const Setting& setting, Parse parse) {
  ByName<Value> lines;
  for (const auto& [name, words, where] : settings.named(setting)) {
    const std::optional<Value> value = words.size() == 1 ? parse(words[0]) : std::nullopt;
    if (!value) {
      throw InputError(fmt::format("{}: {}{} is '{}'; use {}{}", where, setting.key,
                                   name == "*" ? "" : " of " + printable(name),
                                   printable(fmt::to_string(fmt::join(words, ", "))), setting.expectation(),
                                   &setting == &kGuidance ? fmt::format(", of up to {} bytes", kLongestGuidance) : ""));
    }
    const auto kind = kind_named(name);
    lines[name] = lines[kind.value_or(name)] = *value;  // a tag may be called "limit"
    if (!kind && name != "*") names_.emplace(name, setting.key);
  }
  return lines;
}

AlarmRules::AlarmRules(const Settings& settings)
    : incident_window(settings.duration(kIncidentWindow)),
      max_shelve(settings.duration(kMaxShelve)),
      shadow(settings.flag(kShadow)),
      priorities_(read<v1::Alarm::Priority>(settings, kPriority, parse_priority)),
      guidance_(read<std::string>(settings, kGuidance, parse_guidance)),
      on_delays_(read<Duration>(settings, kOnDelay, parse_delay)),
      off_delays_(read<Duration>(settings, kOffDelay, parse_delay)) {}

void AlarmRules::dress(v1::Alarm& alarm) const {
  alarm.set_priority(std::ranges::max(by_cause(priorities_, alarm, alarm.priority())));
  const auto guided =
      std::ranges::find_if(alarm.causes(), [&](const v1::Cause& cause) { return guidance_.contains(cause.name()); });
  alarm.set_guidance(guided != alarm.causes().end() ? guidance_.at(guided->name()) : general(guidance_, alarm, {}));
}

Duration AlarmRules::delay(const v1::Alarm& alarm) const {
  if (is_own_trouble(alarm.kind())) return {};
  return std::ranges::min(by_cause(alarm.active() ? on_delays_ : off_delays_, alarm, {}));
}

std::vector<std::string> AlarmRules::unmatched(const std::vector<std::string>& tags_and_trends) const {
  std::vector<std::string> known = tags_and_trends;
  for (int kind = 1; kind < v1::Alarm::Kind_ARRAYSIZE; ++kind) known.push_back(v1::Alarm::Kind_Name(kind));
  std::vector<std::string> problems;
  for (const auto& [name, key] : names_) {
    if (std::ranges::count(known, name) > 0) continue;
    problems.push_back(fmt::format("{} names '{}', which is no tag, trend or kind of alarm; the nearest is '{}'.", key,
                                   printable(name), nearest(name, known)));
  }
  return problems;
}

}  // namespace millwatch
