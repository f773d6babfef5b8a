#include "pipeline/sensors/drift/drift_alarms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::drift {
namespace {

const std::string kNewStateKey = "new-state";
constexpr std::size_t kNewStateTags = 5;
/// Of a window, for a flat tag off its value.
constexpr double kMovedShare = 0.5;
/// An alarm speaks again when a tag is this many times as far off as it last said.
constexpr double kWorse = 4;

/// Hops running under half the limit.
int count_quiet(int quiet, double score) { return score < kQuietScore ? quiet + 1 : 0; }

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

void DriftAlarms::judge(const Pane& newest, const Judged& window) {
  judge_new_state(newest.end, window);
  judge_flat_tags(newest, window);
  judge_tags(newest.end, window);
}

void DriftAlarms::judge_new_state(TimePoint time, const Judged& window) {
  AlarmBoard& alarms = context_.results.alarms;
  const PaneEvidence& total = window.total;
  const double share = window.share_of(total.outside, model_);
  new_state_quiet_ = std::min(count_quiet(new_state_quiet_, share / model_.novel_share), context_.config.panes);
  if (new_state_quiet_ == context_.config.panes) {
    alarms.clear(time, kNewStateKey, "The plant is back in its known operating states");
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
  alarms.raise(time, kNewStateKey, std::move(finding));
}

void DriftAlarms::judge_flat_tags(const Pane& newest, const Judged& window) {
  Finding finding{.kind = v1::Alarm::ABRUPT_CHANGE};
  Indices moved;
  for (Index j = 0; j < window.total.flat_moved.size(); ++j) {
    const double score = window.share_of(window.total.flat_moved[j], model_) / kMovedShare;
    if (const auto standing = flat_.find(j); standing != flat_.end()) {
      standing->second.quiet = count_quiet(standing->second.quiet, score);
    } else if (score > 1 && newest.flat_moved[j] > 0) {
      const ScaledTag& tag = context_.scaling.flat[j];
      finding.causes.push_back({tag.name, 1, newest.flat_value[j] - tag.median, tag.unit});
      moved.push_back(j);
    }
  }
  release_quiet(flat_, context_.scaling.flat, newest.end);
  if (moved.empty()) return;

  const ScaledTag& tag = context_.scaling.flat[moved[0]];
  const auto reading = [&](double value) { return with_unit(fmt::format("{:.10g}", value), tag); };
  finding.message = fmt::format("{} was constant at {} in the baseline, and is now {}{}", tag.name, reading(tag.median),
                                reading(newest.flat_value[moved[0]]), also(finding));
  const std::string key = context_.results.alarms.raise(newest.end, "drift/" + tag.name, std::move(finding));
  for (const Index j : moved) flat_[j] = {.alarm = key};
}

void DriftAlarms::judge_tags(TimePoint time, const Judged& window) {
  for (auto& [tag, standing] : tags_) {
    const StateTrack& track = window.tracks[standing.found.state];
    if (track.scored()[tag]) standing.quiet = count_quiet(standing.quiet, track.score()(standing.found.measure, tag));
  }
  std::vector<Suspect> fresh;
  for (const Suspect& suspect : window.suspects) {
    if (const auto standing = tags_.find(suspect.tag); standing != tags_.end()) {
      follow(standing->second, suspect, time, window);
    } else {
      fresh.push_back(suspect);
    }
  }
  release_quiet(tags_, context_.scaling.tags, time);
  if (!fresh.empty()) raise_for(std::move(fresh), time, window);
}

void DriftAlarms::raise_for(std::vector<Suspect> suspects, TimePoint time, const Judged& window) {
  Finding finding = describe(suspects[0], window);
  for (Suspect& suspect : std::span(suspects).subspan(1)) {
    const double most = finding.causes.back().weight;
    Cause& cause = finding.causes.emplace_back(describe(suspect, window).causes[0]);
    cause.weight = std::min(cause.weight, most);
  }
  finding.message += also(finding);
  const std::string key = context_.results.alarms.raise(time, "drift/" + finding.causes[0].name, finding);
  for (const Suspect& suspect : suspects) tags_[suspect.tag] = {key, suspect, size_of(suspect)};
}

void DriftAlarms::follow(Standing& standing, Suspect suspect, TimePoint time, const Judged& window) {
  // The trouble may have moved to another measure or state; clearing would only raise it again.
  if (std::exchange(standing.quiet, 0) > 0) standing.found = suspect;
  Finding news = describe(suspect, window);
  if (size_of(suspect) < kWorse * standing.size) return;
  standing.found = suspect;
  standing.size = size_of(suspect);
  news.message = "Worse: " + news.message;
  context_.results.alarms.worsen(time, standing.alarm, std::move(news));
}

/// For this tag alone. After a jump, the suspect's value becomes that since the jump.
Finding DriftAlarms::describe(Suspect& suspect, const Judged& window) const {
  const std::optional<Jump> sudden = find_jump(suspect, window);
  if (sudden) suspect.value = sudden->value;
  const ScaledTag& tag = context_.scaling.tags[suspect.tag];
  const std::optional<double> change = in_plant_units(suspect);
  Finding finding{.kind = sudden ? v1::Alarm::ABRUPT_CHANGE : v1::Alarm::GRADUAL_DRIFT,
                  .subject = state_name(suspect.state),
                  .causes = {{tag.name, suspect.score, change, tag.unit}}};
  if (!change) {
    finding.message = fmt::format("{} has {} become {:.1f} times as noisy as usual", tag.name,
                                  sudden ? "suddenly" : "gradually", std::exp(suspect.value / 2));
  } else if (sudden) {
    finding.message = fmt::format("{} has jumped: over the last {} it averaged {} {} its expected value", tag.name,
                                  context_.config.span_of(sudden->panes * context_.config.hop), amount(*change, tag),
                                  *change > 0 ? "above" : "below");
  } else {
    const TimePoint since = window.tracks[suspect.state].calm_until(suspect.measure, suspect.tag);
    finding.message = fmt::format("{} has crept {} by {} since about {}", tag.name, *change > 0 ? "up" : "down",
                                  amount(*change, tag), format_time(since));
  }
  return finding;
}

/// In standard deviations of the tag's own noise, whatever the measure.
double DriftAlarms::size_of(const Suspect& suspect) const {
  if (suspect.measure == kSpread) return std::exp(suspect.value / 2);
  return std::abs(suspect.value) * (suspect.measure == kLevel ? model_.factors.root()[suspect.tag] : 1);
}

/// The newest panes that differ most clearly from the time before this window, if they have jumped from there.
/// The newest one alone may have too few rows of the state to tell.
std::optional<DriftAlarms::Jump> DriftAlarms::find_jump(const Suspect& suspect, const Judged& window) const {
  const Limits& limits = model_.limits[suspect.state];
  const Estimate& before = window.tracks[suspect.state].before();
  const auto at = [&](const Table& table) { return table(suspect.measure, suspect.tag); };
  std::optional<Jump> clearest;
  double most_errors = drift_.jump;
  for (int panes = 1; panes <= context_.config.panes; ++panes) {
    const auto& [rows, now] = window.recent.at(suspect.state)[panes - 1];
    if (rows[suspect.tag] < limits.presence.least() / context_.config.panes) continue;
    const double jump = at(now.value) - at(before.value);
    // It must be the way of the finding, and make up most of it.
    if (jump * suspect.value <= 0 || 2 * std::abs(jump) < std::abs(at(now.value))) continue;
    const double errors = std::abs(jump) / std::hypot(at(now.error), at(before.error));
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
