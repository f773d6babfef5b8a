#include "pipeline/sensors/faults/standing_faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "pipeline/alarms/incidents.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Alarms go by hops of at least so many rows, and are no longer on after so many quiet ones.
constexpr std::int64_t kLeastHop = 20;
/// A fault that returns within kReturn times its alarm's wait takes kBackOff times as long to clear.
constexpr std::int64_t kReturn = 8;
constexpr std::int64_t kBackOff = 4;
constexpr std::int64_t kLongestWaitWindows = 4;
constexpr std::size_t kMostAlarms = 8;
/// A score goes with the square of the error.
constexpr double kWorseScore = kWorse * kWorse;

const std::string kNormal = "The plant is back to normal";

bool is_spread(const Finding& finding) { return finding.causes.size() >= kSpreadTags; }

}  // namespace

bool StandingFaults::Alarm::spread() const { return tags.size() >= kSpreadTags; }

bool StandingFaults::Alarm::awaits(const Finding& finding) const {
  // A fault of the process shows in other tags each time.
  return !on && (names(finding.causes[0].name) || (spread() && is_spread(finding)));
}

bool StandingFaults::any_spread() const { return std::ranges::any_of(alarms_, &Alarm::spread); }
bool StandingFaults::on() const { return std::ranges::any_of(alarms_, &Alarm::on); }

bool StandingFaults::any_ageing() const {
  return std::ranges::any_of(alarms_,
                             [&](const Alarm& alarm) { return row_ - alarm.told_at > context_.config.window(); });
}

bool StandingFaults::spread_is_on() const {
  return std::ranges::any_of(alarms_, [](const Alarm& alarm) { return alarm.on && alarm.spread(); });
}

Indices StandingFaults::tags_of(const Alarm& alarm) const {
  Indices tags;
  for (const std::string& name : alarm.tags) {
    if (const auto tag = find_tag(context_.scaling.tags, name)) tags.push_back(*tag);
  }
  return tags;
}

Indices StandingFaults::tags_if(const std::function<bool(const Alarm&)>& counts) const {
  std::set<Index> tags;
  for (const Alarm& alarm : alarms_) {
    if (!counts(alarm)) continue;
    for (const Index tag : tags_of(alarm)) tags.insert(tag);
  }
  return {tags.begin(), tags.end()};
}

Indices StandingFaults::named_tags() const { return tags_if(&Alarm::on); }

Indices StandingFaults::standing_tags() const {
  return tags_if([](const Alarm&) { return true; });
}

Indices StandingFaults::known_tags() const { return union_of(named_tags(), lasting_.excused()); }

bool StandingFaults::is_worse(double score) const {
  return std::ranges::all_of(alarms_,
                             [&](const Alarm& alarm) { return !alarm.on || score > kWorseScore * alarm.told; });
}

std::int64_t StandingFaults::hop() const { return std::max(context_.config.hop, kLeastHop); }

bool StandingFaults::tell(TimePoint time, Finding finding, double score) {
  const auto is_its_own = [&](const Alarm& alarm) { return alarm.on && alarm.names(finding.causes[0].name); };
  const auto awaits = [&](const Alarm& alarm) { return alarm.awaits(finding); };
  const bool full = std::ranges::count_if(alarms_, &Alarm::on) == kMostAlarms;
  if (const auto own = std::ranges::find_if(alarms_, is_its_own); own != alarms_.end()) {
    worsen(time, *own, std::move(finding), score);
  } else if (const auto waiting = std::ranges::find_if(alarms_, awaits); waiting != alarms_.end()) {
    waiting->on = true;
    waiting->high_at = row_;
    if (score > kWorseScore * waiting->told) worsen(time, *waiting, std::move(finding), score);
  } else if (full || (spread_is_on() && is_spread(finding) && is_worse(score))) {
    worsen(time, newest_on(), std::move(finding), score);
  } else {
    raise(time, std::move(finding), score);
    return true;
  }
  return false;
}

void StandingFaults::raise(TimePoint time, Finding finding, double score) {
  if (alarms_.size() == kMostAlarms) {
    const std::string oldest = std::ranges::find(alarms_, false, &Alarm::on)->key;
    clear_if(time, [&](const Alarm& alarm) { return alarm.key == oldest; }, "This fault has ended");
  }
  std::int64_t wait = hop();
  for (const Alarm& past : cleared_) {
    if (!past.awaits(finding) || row_ - past.high_at - past.wait >= kReturn * past.wait) continue;
    wait = std::max(wait, std::min(kBackOff * past.wait, kLongestWaitWindows * context_.config.window()));
  }
  std::vector<std::string> tags = names_of(finding.causes);
  std::string key = context_.results.alarms.raise(time, "fault/" + tags[0], std::move(finding));
  alarms_.push_back({std::move(key), time, std::move(tags), score, row_, row_, wait});
}

void StandingFaults::worsen(TimePoint time, Alarm& alarm, Finding finding, double score) {
  alarm.tags = names_of(finding.causes);
  alarm.told = std::max(alarm.told, score);
  alarm.told_at = row_;
  finding.message = "Worse: " + finding.message;
  context_.results.alarms.replace(time, alarm.key, std::move(finding), true);
}

StandingFaults::Alarm& StandingFaults::newest_on() {
  return *std::ranges::find_if(alarms_.rbegin(), alarms_.rend(), &Alarm::on);
}

void StandingFaults::extend(TimePoint time, std::vector<Cause> causes) {
  Alarm& alarm = newest_on();
  const std::vector<std::string> more = names_of(causes);
  Finding news{.message = fmt::format("The fault has spread from {} to {}", list_some(alarm.tags), list_some(more)),
               .causes = std::move(causes)};
  alarm.tags.insert(alarm.tags.end(), more.begin(), more.end());
  context_.results.alarms.extend(time, alarm.key, std::move(news));
}

void StandingFaults::prolong(const Finding& finding) {
  for (Alarm& alarm : alarms_) {
    if (alarm.awaits(finding)) alarm.high_at = row_;
  }
}

void StandingFaults::advance(TimePoint time, bool high, const Indices& missing) {
  for (Alarm& alarm : alarms_) {
    if (alarm.on && high) alarm.high_at = row_;
    alarm.on &= row_ - alarm.high_at < kLeastHop;
  }
  const auto is_over = [&](const Alarm& alarm) { return row_ - alarm.high_at >= alarm.wait; };
  if (std::ranges::any_of(alarms_, is_over)) {
    for (const Index j : missing) {
      const std::string& tag = context_.scaling.tags[j].name;
      clear_if(
          time, [&](const Alarm& alarm) { return is_over(alarm) && alarm.tags[0] == tag; },
          fmt::format("{} is missing or frozen, and may still be at fault", tag));
    }
    clear_if(time, is_over, on() ? "This fault has ended" : kNormal);
  }
  ++row_;
}

void StandingFaults::clear_old(TimePoint time) {
  const auto is_old = [&](const Alarm& alarm) {
    return row_ - alarm.told_at > kLongestWaitWindows * context_.config.window();
  };
  for (const Alarm& alarm : alarms_) {
    if (!is_old(alarm)) continue;
    for (const Index tag : tags_of(alarm)) lasting_.add(tag);
  }
  clear_if(time, is_old, "This has lasted, and now counts as a part of BASELINE_OUTGROWN");
}

void StandingFaults::clear_since(TimePoint time, const std::string& message, TimePoint start) {
  clear_if(time, [&](const Alarm& alarm) { return alarm.since >= start; }, message);
}

void StandingFaults::clear_if(TimePoint time, const std::function<bool(const Alarm&)>& ends,
                              const std::string& message) {
  std::erase_if(alarms_, [&](const Alarm& alarm) {
    if (!ends(alarm)) return false;
    context_.results.alarms.clear(time, alarm.key, message);
    if (cleared_.size() == kMostAlarms) cleared_.erase(cleared_.begin());
    cleared_.emplace_back(alarm).on = false;
    return true;
  });
}

bool StandingFaults::set_aside(TimePoint time, const std::string& tag, std::string_view why) {
  // The tags after the first may be there for its sake alone. If not, the next rows raise them anew.
  const auto is_first = [&](const Alarm& alarm) { return alarm.tags[0] == tag; };
  const bool any = std::ranges::any_of(alarms_, is_first);
  clear_if(time, is_first, fmt::format("{} is {}", tag, why));
  std::erase_if(cleared_, is_first);
  if (const auto place = find_tag(context_.scaling.tags, tag)) lasting_.forget(*place);
  for (Alarm& alarm : alarms_) {
    if (std::erase(alarm.tags, tag) > 0) context_.results.alarms.recover(time, alarm.key, {tag}, why);
  }
  return any;
}

}  // namespace millwatch::sensors::faults
