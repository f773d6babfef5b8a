#include "pipeline/sensors/drift/drift_alarms.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::drift {
namespace {

const std::string kNewStateKey = "new-state";
/// For so many windows, a jump that the baseline's limits cannot see keeps its alarm. After that, the season may
/// have moved the tag as far.
constexpr std::int64_t kJumpWindows = 4;

/// Hops running under half the limit.
int count_quiet(int quiet, double score) { return score < kQuietScore ? quiet + 1 : 0; }

}  // namespace

void DriftAlarms::judge(TimePoint time, const Judged& window) {
  judge_new_state(time, window);
  count_quiet_hops(time, window);
  std::vector<Suspect> fresh;
  for (const Suspect& suspect : window.suspects) {
    if (const auto standing = tags_.find(suspect.tag); standing != tags_.end()) {
      follow(standing->second, suspect, time, window);
    } else {
      fresh.push_back(suspect);
    }
  }
  release_quiet(time);
  raise_for(std::move(fresh), time, window);
  suspects_ = window.suspects;
  const bool in_new_state = context_.results.alarms.active(kNewStateKey);
  outgrowth_.advance(time, in_new_state || !tags_.empty(), in_new_state);
}

void DriftAlarms::report(TimePoint time, const LastingJump& jump) {
  AlarmBoard& alarms = context_.results.alarms;
  const std::string& name = context_.scaling.tags[jump.tag].name;
  const double size = std::abs(jump.size) / model_.factors.sd()[jump.tag] * model_.factors.root()[jump.tag];
  if (const auto standing = tags_.find(jump.tag); standing != tags_.end()) {
    if (is_return(standing->second, jump)) return;
    if (standing->second.told > jump.time) {
      standing->second.jump = jump;
      return;
    }
    // For a window after a large change that was no jump, as over a gap, the tag's noise passes for one.
    const std::optional<Suspect>& found = standing->second.found;
    const bool soon = jump.time - standing->second.told.value_or(standing->second.since) <
                      context_.config.window() * context_.config.interval;
    if (soon && found && found->measure != kSpread && size < size_of(*found)) return;
    alarms.recover(time, standing->second.alarm, {name}, "now in an alarm for a jump");
  }
  tags_[jump.tag] = {.alarm = alarms.raise(time, "drift/" + name, wording_.describe(jump)),
                     .since = jump.time,
                     .size = size,
                     .told = time,
                     .jump = jump};
}

void DriftAlarms::set_aside(TimePoint time, Index tag, std::string_view why) {
  largest_.erase(tag);
  if (const auto standing = tags_.extract(tag)) {
    context_.results.alarms.recover(time, standing.mapped().alarm, {context_.scaling.tags[tag].name}, why);
  }
}

void DriftAlarms::accept_state(Period accepted) {
  context_.results.alarms.clear(accepted.end, kNewStateKey, "The state has been accepted");
  outgrowth_.forgive_new_states(accepted.end);
  release(accepted.end, [&](const Standing& standing) {
    return standing.since > accepted.start ? "put down to the state that has been accepted" : nullptr;
  });
}

std::string DriftAlarms::effect_of_accepting(TimePoint start) const {
  std::vector<std::string> newer;
  std::vector<std::string> older;
  for (const auto& [tag, standing] : tags_)
    (standing.since > start ? newer : older).push_back(context_.scaling.tags[tag].name);
  std::string text;
  if (!newer.empty()) text += "\nThe drift alarms that have come since then would clear: " + list_some(newer, 12) + ".";
  if (!older.empty())
    text +=
        "\nOlder ones would stay, but in this state their faults would count as healthy: " + list_some(older, 12) + ".";
  return text;
}

void DriftAlarms::judge_new_state(TimePoint time, const Judged& window) {
  AlarmBoard& alarms = context_.results.alarms;
  const double share = window.share_of(window.total.outside, model_);
  new_state_quiet_ = std::min(count_quiet(new_state_quiet_, share / model_.novel_share), context_.config.panes);
  if (new_state_quiet_ == context_.config.panes) {
    alarms.clear(time, kNewStateKey, "The plant is back in its known operating states");
  }
  if (share <= model_.novel_share || alarms.active(kNewStateKey)) return;
  const bool under_fault = alarms.any_active(v1::Alarm::FAULT);
  if (under_fault && !settling_.steady()) return;
  Finding finding = wording_.describe_new_state(window);
  if (under_fault) finding.message += ". It has settled there since a FAULT: a lasting fault, unless this was meant";
  if (!outgrowth_.absorbs(time, finding)) alarms.raise(time, kNewStateKey, std::move(finding));
}

void DriftAlarms::count_quiet_hops(TimePoint time, const Judged& window) {
  const Duration span = context_.config.window() * context_.config.interval;
  for (auto& [tag, standing] : tags_) {
    if (standing.jump && !jumps_.remains(*standing.jump)) standing.jump.reset();
    if (standing.jump && (time - standing.jump->time) / span < kJumpWindows) {
      standing.quiet = 0;
    } else if (!standing.found) {
      ++standing.quiet;
    } else if (const StateTrack& track = window.tracks[standing.found->state]; track.scored()[tag]) {
      standing.quiet = count_quiet(standing.quiet, track.score()(standing.found->measure, tag));
    }
  }
}

void DriftAlarms::raise_for(std::vector<Suspect> suspects, TimePoint time, const Judged& window) {
  std::optional<Finding> alarm;
  std::vector<Suspect> named;
  for (Suspect& suspect : suspects) {
    Finding finding = wording_.describe(suspect, window);
    // Only an alarm's first tag is counted, but each may be taken in.
    const bool doubtful = !stands_out(suspect, finding) && (!alarm || outgrown());
    if (doubtful && outgrowth_.absorbs(time, finding)) continue;
    named.push_back(suspect);
    if (!alarm) {
      alarm = std::move(finding);
    } else {
      finding.causes[0].weight = std::min(finding.causes[0].weight, alarm->causes.back().weight);
      alarm->causes.push_back(finding.causes[0]);
    }
  }
  if (!alarm) return;
  alarm->message += other_causes(*alarm);
  const std::string key = context_.results.alarms.raise(time, "drift/" + alarm->causes[0].name, *alarm);
  for (const Suspect& suspect : named) tags_[suspect.tag] = {key, time, suspect, size_of(suspect)};
  tags_[named[0].tag].told = time;
}

/// Whether it is sudden and well beyond the tag's earlier findings, so that an outgrown baseline is no explanation.
bool DriftAlarms::stands_out(const Suspect& suspect, const Finding& finding) {
  double& largest = largest_[suspect.tag];
  const double earlier = std::exchange(largest, std::max(largest, size_of(suspect)));
  return finding.kind == v1::Alarm::ABRUPT_CHANGE && size_of(suspect) > 2 * earlier;
}

void DriftAlarms::follow(Standing& standing, Suspect suspect, TimePoint time, const Judged& window) {
  // The trouble may have moved to another measure or state; clearing would only raise it again.
  if (std::exchange(standing.quiet, 0) > 0 || !standing.found) standing.found = suspect;
  Finding news = wording_.describe(suspect, window);
  if (size_of(suspect) < kWorse * standing.size) return;
  standing.found = suspect;
  standing.size = size_of(suspect);
  standing.told = time;
  news.message = "Worse: " + news.message;
  context_.results.alarms.worsen(time, standing.alarm, std::move(news));
}

/// A repair is a jump too.
bool DriftAlarms::is_return(const Standing& standing, const LastingJump& jump) const {
  const auto goes_its_way = [&](const Suspect& suspect) {
    return suspect.tag == jump.tag && suspect.measure != kSpread && suspect.value * jump.size > 0;
  };
  if (std::ranges::any_of(suspects_, goes_its_way)) return false;
  if (!standing.found) return !standing.jump || standing.jump->size * jump.size < 0;
  return standing.found->measure != kSpread && !goes_its_way(*standing.found);
}

/// In standard deviations of the tag's own noise, whatever the measure.
double DriftAlarms::size_of(const Suspect& suspect) const {
  if (suspect.measure == kSpread) return std::exp(suspect.value / 2);
  return std::abs(suspect.value) * (suspect.measure == kLevel ? model_.factors.root()[suspect.tag] : 1);
}

void DriftAlarms::release_quiet(TimePoint time) {
  release(time, [&](const Standing& standing) -> const char* {
    if (standing.quiet < context_.config.panes) return nullptr;
    return standing.jump ? "still at the new level, but within the baseline's limits" : "back to normal";
  });
}

void DriftAlarms::release(TimePoint time, const std::function<const char*(const Standing&)>& recovery_of) {
  std::map<std::pair<std::string, std::string_view>, std::vector<std::string>> by_alarm;
  std::erase_if(tags_, [&](const auto& entry) {
    const char* recovery = recovery_of(entry.second);
    if (recovery != nullptr)
      by_alarm[{entry.second.alarm, recovery}].push_back(context_.scaling.tags[entry.first].name);
    return recovery != nullptr;
  });
  for (const auto& [news, names] : by_alarm) context_.results.alarms.recover(time, news.first, names, news.second);
}

}  // namespace millwatch::sensors::drift
