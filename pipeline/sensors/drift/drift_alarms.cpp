#include "pipeline/sensors/drift/drift_alarms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::drift {
namespace {

const std::string kNewStateKey = "new-state";
constexpr std::size_t kNewStateTags = 5;
/// Of a window, for a flat tag off its value.
constexpr double kMovedShare = 0.5;

/// Hops running under half the limit.
int count_quiet(int quiet, double score) { return score < 0.5 ? quiet + 1 : 0; }

std::string with_unit(const std::string& number, const Tag& tag) {
  return tag.unit.empty() ? number : number + " " + tag.unit;
}

/// Three digits, and no exponent at the sizes that plants have.
std::string amount(double change, const ScaledTag& tag) {
  const double size = std::abs(change);
  const std::string number = size >= 999.5 && size < 1e9 ? fmt::format("{:.0f}", size) : fmt::format("{:.3g}", size);
  return (size > 0.9 * kScaledLimit * tag.scale ? "over " : "") + with_unit(number, tag);
}

std::string also(const Finding& finding) {
  const std::vector<std::string> names = names_of(finding.causes);
  return names.size() > 1 ? "; also " + list_some(std::span(names).subspan(1), 3) : "";
}

}  // namespace

void DriftAlarms::judge(const Judged& window) {
  judge_new_state(window);
  judge_flat_tags(window);
  judge_tags(window);
}

void DriftAlarms::judge_new_state(const Judged& window) {
  AlarmBoard& alarms = context_.results.alarms;
  const PaneEvidence& total = window.total;
  const double share = window.share_of(total.outside, model_);
  new_state_quiet_ = std::min(count_quiet(new_state_quiet_, share / model_.novel_share), context_.config.panes);
  if (new_state_quiet_ == context_.config.panes) {
    alarms.clear(window.newest.end, kNewStateKey, "The plant is back in its known operating states");
  }
  if (share <= model_.novel_share || alarms.active(kNewStateKey)) return;

  Finding finding{.kind = v1::Alarm::NEW_STATE};
  std::vector<std::string> details;
  for (const Index j : ranking(total.away)) {
    if (details.size() == kNewStateTags || total.away[j] == 0) break;
    const ScaledTag& tag = context_.scaling.tags[j];
    const double change = total.offset[j] / total.outside * tag.scale;
    finding.causes.push_back({tag.name, total.away[j], change, tag.unit});
    details.push_back(fmt::format("{} is {} {}", tag.name, amount(change, tag), change > 0 ? "higher" : "lower"));
  }
  finding.message = fmt::format("{:.0f}% of the last {} fits no known operating state; against the nearest one, {}",
                                100 * share, context_.config.span_of(context_.config.window()), list_some(details));
  alarms.raise(window.newest.end, kNewStateKey, std::move(finding));
}

void DriftAlarms::judge_flat_tags(const Judged& window) {
  Finding finding{.kind = v1::Alarm::ABRUPT_CHANGE};
  Indices moved;
  for (Index j = 0; j < window.total.flat_moved.size(); ++j) {
    const double score = window.share_of(window.total.flat_moved[j], model_) / kMovedShare;
    if (const auto standing = flat_.find(j); standing != flat_.end()) {
      standing->second.quiet = count_quiet(standing->second.quiet, score);
    } else if (score > 1 && window.newest.flat_moved[j] > 0) {
      const ScaledTag& tag = context_.scaling.flat[j];
      finding.causes.push_back({tag.name, 1, window.newest.flat_value[j] - tag.median, tag.unit});
      moved.push_back(j);
    }
  }
  release_quiet(flat_, context_.scaling.flat, window.newest.end);
  if (moved.empty()) return;

  const ScaledTag& tag = context_.scaling.flat[moved[0]];
  const auto reading = [&](double value) { return with_unit(fmt::format("{:.10g}", value), tag); };
  finding.message = fmt::format("{} was constant at {} in the baseline, and is now {}{}", tag.name, reading(tag.median),
                                reading(window.newest.flat_value[moved[0]]), also(finding));
  const std::string key = context_.results.alarms.raise(window.newest.end, "drift/" + tag.name, std::move(finding));
  for (const Index j : moved) flat_[j] = {.alarm = key};
}

void DriftAlarms::judge_tags(const Judged& window) {
  for (auto& [tag, standing] : tags_) {
    const StateTrack& track = window.tracks[standing.found.state];
    if (track.scored()[tag]) standing.quiet = count_quiet(standing.quiet, track.score()(standing.found.measure, tag));
  }
  std::vector<Suspect> fresh;
  for (const Suspect& suspect : find_suspects(window.tracks, model_.factors)) {
    const auto standing = tags_.find(suspect.tag);
    if (standing == tags_.end()) {
      fresh.push_back(suspect);
    } else if (standing->second.quiet > 0) {
      // The trouble has moved to another measure or state; clearing would only raise it again.
      standing->second.found = suspect;
      standing->second.quiet = 0;
    }
  }
  release_quiet(tags_, context_.scaling.tags, window.newest.end);
  if (!fresh.empty()) raise_for(std::move(fresh), window);
}

void DriftAlarms::raise_for(std::vector<Suspect> suspects, const Judged& window) {
  Suspect& first = suspects[0];
  const std::optional<Jump> sudden = find_jump(first, window);
  if (sudden) first.value = sudden->value;

  Finding finding{.kind = sudden ? v1::Alarm::ABRUPT_CHANGE : v1::Alarm::GRADUAL_DRIFT,
                  .subject = state_name(first.state)};
  double weight = HUGE_VAL;
  for (const Suspect& suspect : suspects) {
    const ScaledTag& tag = context_.scaling.tags[suspect.tag];
    weight = std::min(weight, suspect.score);
    finding.causes.push_back({tag.name, weight, in_plant_units(suspect), tag.unit});
  }

  const ScaledTag& tag = context_.scaling.tags[first.tag];
  const std::string since = format_time(window.tracks[first.state].calm_until(first.measure, first.tag));
  if (const auto change = finding.causes[0].change; !change) {
    finding.message = fmt::format("{} has {} become {:.1f} times as noisy as usual", tag.name,
                                  sudden ? "suddenly" : "gradually", std::exp(first.value / 2));
  } else if (sudden) {
    finding.message = fmt::format("{} has jumped: over the last {} it averaged {} {} its expected value", tag.name,
                                  context_.config.span_of(sudden->panes * context_.config.hop), amount(*change, tag),
                                  *change > 0 ? "above" : "below");
  } else {
    finding.message = fmt::format("{} has crept {} by {} since about {}", tag.name, *change > 0 ? "up" : "down",
                                  amount(*change, tag), since);
  }
  finding.message += also(finding);
  const std::string key = context_.results.alarms.raise(window.newest.end, "drift/" + tag.name, std::move(finding));
  for (const Suspect& suspect : suspects) tags_[suspect.tag] = {.alarm = key, .found = suspect};
}

/// The newest panes that differ most clearly from the time before this window, if they have jumped from there.
/// The newest one alone may have too few rows of the state to tell.
std::optional<DriftAlarms::Jump> DriftAlarms::find_jump(const Suspect& suspect, const Judged& window) const {
  const Limits& limits = model_.limits[suspect.state];
  const Estimate& before = window.tracks[suspect.state].before();
  const auto at = [&](const Table& table) { return table(suspect.measure, suspect.tag); };
  std::optional<Jump> clearest;
  double most_errors = drift_.jump;
  Evidence recent(before.value.cols());
  for (int panes = 1; panes <= context_.config.panes; ++panes) {
    recent += window.panes.end()[-panes].states[suspect.state];
    if (recent.rows[suspect.tag] < limits.presence.least() / context_.config.panes) continue;
    const Estimate now = limits.estimate(recent);
    const double errors = std::abs(at(now.value) - at(before.value)) / std::hypot(at(now.error), at(before.error));
    if (errors <= most_errors) continue;
    most_errors = errors;
    clearest = {at(now.value), panes};
  }
  return clearest;
}

std::optional<double> DriftAlarms::in_plant_units(const Suspect& suspect) const {
  if (suspect.measure == kSpread) return std::nullopt;
  const Index j = suspect.tag;
  const double sds = suspect.measure == kResidual ? suspect.value / model_.factors.root()[j] : suspect.value;
  return sds * model_.factors.sd()[j] * context_.scaling.tags[j].scale;
}

void DriftAlarms::release_quiet(std::map<Index, Standing>& standing, const std::vector<ScaledTag>& tags,
                                TimePoint time) {
  const auto quiet = [&](const auto& entry) { return entry.second.quiet >= context_.config.panes; };
  std::map<std::string, std::vector<std::string>> by_alarm;
  for (const auto& entry : standing) {
    if (quiet(entry)) by_alarm[entry.second.alarm].push_back(tags[entry.first].name);
  }
  std::erase_if(standing, quiet);
  for (const auto& [key, names] : by_alarm) context_.results.alarms.recover(time, key, names, "back to normal");
}

}  // namespace millwatch::sensors::drift
