#include "pipeline/sensors/outgrowth.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors {
namespace {

// Many alarms in a month, or a few that keep the stream lit or are all new states. Lengths are in periods().
constexpr std::ptrdiff_t kManyAlarms = 5;
constexpr std::ptrdiff_t kFewAlarms = 3;
constexpr std::int64_t kLeastSpan = 3;
constexpr std::int64_t kBetweenNews = 7;
constexpr std::int64_t kLongLit = 14;
constexpr std::int64_t kMonth = 30;
constexpr std::int64_t kMemory = 90;

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

bool Outgrowth::active() const { return context_.results.alarms.active(key_); }

bool Outgrowth::absorbs(TimePoint time, const Finding& finding) {
  const std::string& tag = finding.causes.at(0).name;
  if (!active()) {
    raised_.push_back({hop_, tag, finding.kind == v1::Alarm::NEW_STATE});
    if (!too_many_alarms()) return false;
    raise(time);
  }
  last_absorbed_ = hop_;
  if (std::ranges::count(told_, tag) == 0) add_once(untold_, tag);
  return true;
}

void Outgrowth::advance(TimePoint time, bool lit, bool in_new_state) {
  ++hop_;
  if (!lit) lit_since_ = hop_;
  if (!in_new_state) new_state_since_ = hop_;
  while (!raised_.empty() && hop_ - raised_.front().hop > periods(kMemory)) raised_.pop_front();
  if (!active()) {
    if (hop_ - new_state_since_ > periods(kLongLit)) raise(time);
    return;
  }
  if (in_new_state) last_absorbed_ = hop_;
  if (!untold_.empty() && hop_ - last_told_ >= periods(kBetweenNews))
    context_.results.alarms.extend(time, key_, news());
  if (lit || hop_ - last_absorbed_ <= periods(kMonth)) return;
  context_.results.alarms.clear(time, key_, "The plant is back within its baseline");
  told_.clear();
}

void Outgrowth::forgive_new_states(TimePoint time) {
  std::erase_if(raised_, [](const Raised& alarm) { return alarm.new_state; });
  new_state_since_ = hop_;
  context_.results.alarms.clear(time, key_, "A new state has been accepted");
  told_.clear();
  untold_.clear();
}

std::int64_t Outgrowth::periods(std::int64_t count) const {
  const SensorConfig& config = context_.config;
  return count * std::max<std::int64_t>(config.panes, std::chrono::days{1} / (config.hop * config.interval));
}

bool Outgrowth::too_many_alarms() const {
  const auto lately = std::ranges::count_if(raised_, [&](const Raised& a) { return hop_ - a.hop <= periods(kMonth); });
  if (lately >= kManyAlarms && hop_ - raised_[raised_.size() - lately].hop >= periods(kLeastSpan)) return true;
  if (std::ssize(raised_) <= kFewAlarms || hop_ - raised_.front().hop < periods(kLeastSpan)) return false;
  return raised_.size() > most_ || hop_ - lit_since_ > periods(kLongLit) ||
         std::ranges::count_if(raised_, &Raised::new_state) > kFewAlarms;
}

void Outgrowth::raise(TimePoint time) {
  for (const Raised& alarm : raised_) add_once(untold_, alarm.tag);
  raised_.clear();
  last_absorbed_ = hop_;
  context_.results.alarms.raise(time, key_, news());
}

/// With the causes that are new.
Finding Outgrowth::news() {
  Finding finding{.kind = v1::Alarm::BASELINE_OUTGROWN};
  for (const std::string& tag : untold_) finding.causes.push_back({.name = tag});
  told_.insert(told_.begin(), untold_.begin(), untold_.end());
  untold_.clear();
  last_told_ = hop_;
  finding.message = fmt::format(
      "The plant has left its baseline{}. If it is healthy, relearn from a longer one, best a year. Until then, {}",
      told_.empty() ? "" : ", in " + list_some(told_), meanwhile_);
  return finding;
}

}  // namespace millwatch::sensors
