#include "pipeline/alarms/alarm_board.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

v1::Alarm::Priority priority_of(v1::Alarm::Kind kind) {
  switch (kind) {
    case v1::Alarm::STALE_TAG:
    case v1::Alarm::FLAT_TAG_MOVED:
    case v1::Alarm::DAY_LOW:
      return v1::Alarm::LOW;
    case v1::Alarm::GRADUAL_DRIFT:
    case v1::Alarm::NEW_STATE:
    case v1::Alarm::BASELINE_OUTGROWN:
    case v1::Alarm::DISTRIBUTION_CHANGE:
    case v1::Alarm::FOULING:
    case v1::Alarm::EVENT_RATE:
    case v1::Alarm::B_VALUE:
    case v1::Alarm::CHANNEL_LOST:
    case v1::Alarm::DAY_HIGH:
    case v1::Alarm::NIGHT_HIGH:
    case v1::Alarm::STUCK:
    case v1::Alarm::SILENT:
    case v1::Alarm::REGISTER:
    case v1::Alarm::LIMIT:
    case v1::Alarm::LINK_LOST:
    case v1::Alarm::GPU_FAILED:
      return v1::Alarm::MEDIUM;
    default:
      return v1::Alarm::HIGH;
  }
}

}  // namespace

bool AlarmBoard::any_active(v1::Alarm::Kind kind) const {
  return std::ranges::any_of(active_, [&](const auto& entry) { return entry.second.kind == kind; });
}

std::string AlarmBoard::raise(TimePoint time, const std::string& key, Finding finding) {
  std::string free_key = key;
  for (int number = 2; active(free_key); ++number) free_key = fmt::format("{}/{}", key, number);
  active_[free_key] = std::move(finding);
  publish(time, free_key, v1::Alarm::RAISED);
  return free_key;
}

void AlarmBoard::worsen(TimePoint time, const std::string& key, Finding news) {
  Finding& finding = active_.at(key);
  for (const Cause& cause : finding.causes) {
    if (cause.name == news.causes[0].name) continue;
    news.causes[0].weight = std::max(news.causes[0].weight, cause.weight);
    news.causes.push_back(cause);
  }
  if (priority_of(finding.kind) > priority_of(news.kind)) news.kind = finding.kind;
  if (finding.began) news.began = finding.began;
  finding = std::move(news);
  publish(time, key, v1::Alarm::CHANGED).set_worse(true);
}

void AlarmBoard::replace(TimePoint time, const std::string& key, Finding news, bool worse) {
  Finding& finding = active_.at(key);
  if (finding.began) news.began = finding.began;
  finding = std::move(news);
  publish(time, key, v1::Alarm::CHANGED).set_worse(worse);
}

void AlarmBoard::extend(TimePoint time, const std::string& key, Finding news) {
  Finding& finding = active_.at(key);
  std::ranges::move(news.causes, std::back_inserter(finding.causes));
  finding.message = std::move(news.message);
  publish(time, key, v1::Alarm::CHANGED);
}

void AlarmBoard::clear(TimePoint time, const std::string& key, std::string message) {
  if (!active(key)) return;
  active_[key].message = std::move(message);
  publish(time, key, v1::Alarm::CLEARED);
  active_.erase(key);
}

void AlarmBoard::clear_if(TimePoint time, const std::string& message,
                          const std::function<bool(const std::string&, const Finding&)>& is_over) {
  for (auto next = active_.begin(); next != active_.end();) {
    const auto& [key, finding] = *next++;
    if (is_over(key, finding)) clear(time, std::string(key), message);
  }
}

void AlarmBoard::clear_all(TimePoint time, const std::string& message) {
  clear_if(time, message, [](const auto&...) { return true; });
}

void AlarmBoard::recover(TimePoint time, const std::string& key, const std::vector<std::string>& names,
                         std::string_view recovery) {
  Finding& finding = active_.at(key);
  const std::string news = fmt::format("{} {} {}", list_some(names), names.size() == 1 ? "is" : "are", recovery);
  if (names.size() == finding.causes.size()) return clear(time, key, news);
  std::erase_if(finding.causes, [&](const Cause& cause) { return std::ranges::count(names, cause.name) > 0; });
  finding.message = fmt::format("{}; the alarm stands for {}", news, list_some(names_of(finding.causes)));
  publish(time, key, v1::Alarm::CHANGED);
}

std::vector<v1::Alarm> AlarmBoard::standing() const {
  std::vector<v1::Alarm> alarms;
  alarms.reserve(active_.size());
  for (const auto& [key, finding] : active_) alarms.push_back(describe(key, v1::Alarm::RAISED));
  return alarms;
}

v1::Alarm& AlarmBoard::publish(TimePoint time, const std::string& key, v1::Alarm::Transition transition) {
  return *events_.add(time).mutable_alarm() = describe(key, transition);
}

v1::Alarm AlarmBoard::describe(const std::string& key, v1::Alarm::Transition transition) const {
  const Finding& finding = active_.at(key);
  v1::Alarm alarm;
  alarm.set_id(events_.stream() + "/" + key);
  alarm.set_kind(finding.kind);
  alarm.set_transition(transition);
  alarm.set_active(transition != v1::Alarm::CLEARED);
  alarm.set_incident(finding.incident);
  alarm.set_priority(finding.priority.value_or(priority_of(finding.kind)));
  alarm.set_subject(finding.subject);
  alarm.set_message(finding.message);
  if (finding.began) set_time(*alarm.mutable_began(), *finding.began);
  if (finding.position) {
    alarm.set_x((*finding.position)[0]);
    alarm.set_y((*finding.position)[1]);
  }

  double total = 0;
  for (const Cause& cause : finding.causes) total += cause.weight;
  for (const Cause& cause : finding.causes) {
    v1::Cause& out = *alarm.add_causes();
    out.set_name(cause.name);
    out.set_share(cause.weight / total);
    if (cause.change) out.set_change(*cause.change);
    if (!cause.unit.empty()) out.set_unit(cause.unit);
  }
  return alarm;
}

std::vector<std::string> names_of(const std::vector<Cause>& causes) {
  std::vector<std::string> names;
  names.reserve(causes.size());
  for (const Cause& cause : causes) names.push_back(cause.name);
  return names;
}

std::string other_causes(const Finding& finding) {
  const std::vector<std::string> names = names_of(finding.causes);
  return names.size() > 1 ? "; also " + list_some(std::span(names).subspan(1), 3) : "";
}

}  // namespace millwatch
