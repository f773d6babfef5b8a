#include "pipeline/sensors/drift/drift_wording.hpp"

#include <fmt/core.h>

#include <cmath>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr std::size_t kNewStateTags = 5;

std::string amount(double change, const ScaledTag& tag) {
  const double size = std::abs(change);
  return (size > 0.9 * kScaledLimit * tag.scale ? "over " : "") + rough_amount(size, tag.unit);
}

}  // namespace

Finding DriftWording::describe(Suspect& suspect, const Judged& window) const {
  const std::optional<Jump> sudden = find_jump(suspect, window);
  if (sudden) suspect.value = sudden->value;
  const ScaledTag& tag = context_.scaling.tags[suspect.tag];
  const std::optional<double> change = in_plant_units(suspect);
  Finding finding{.kind = sudden ? v1::Alarm::ABRUPT_CHANGE : v1::Alarm::GRADUAL_DRIFT,
                  .subject = context_.states[suspect.state],
                  .causes = {{tag.name, suspect.score, change, tag.unit}}};
  finding.began = sudden ? window.end - sudden->panes * context_.config.hop * context_.config.interval
                         : window.tracks[suspect.state].calm_until(suspect.measure, suspect.tag);
  if (!change) {
    finding.message = fmt::format("{} has {} become {:.1f} times as noisy as usual", tag.name,
                                  sudden ? "suddenly" : "gradually", std::exp(suspect.value / 2));
  } else if (sudden) {
    finding.message = fmt::format("{} has jumped: over the last {} it averaged {} {} its expected value", tag.name,
                                  context_.config.span_of(sudden->panes * context_.config.hop), amount(*change, tag),
                                  *change > 0 ? "above" : "below");
  } else {
    finding.message = fmt::format("{} has crept {} by {} since about {}", tag.name, *change > 0 ? "up" : "down",
                                  amount(*change, tag), format_time(*finding.began));
  }
  return finding;
}

Finding DriftWording::describe(const LastingJump& jump) const {
  const ScaledTag& tag = context_.scaling.tags[jump.tag];
  const double change = jump.size * tag.scale;
  return {.kind = v1::Alarm::ABRUPT_CHANGE,
          .message = fmt::format("{} jumped {} by {} at about {}, on its own, and has stayed there", tag.name,
                                 change > 0 ? "up" : "down", amount(change, tag), format_time(jump.time)),
          .causes = {{tag.name, 1, change, tag.unit}},
          .began = jump.time};
}

Finding DriftWording::describe_new_state(const Judged& window) const {
  const PaneEvidence& total = window.total;
  Finding finding{.kind = v1::Alarm::NEW_STATE};
  const auto first = std::ranges::find_if(window.panes, [](const auto& pane) { return 10 * pane.outside > pane.rows; });
  finding.began = window.end - (window.panes.end() - first) * context_.config.hop * context_.config.interval;
  std::vector<std::string> details;
  for (const Index j : ranking(total.away)) {
    if (details.size() == kNewStateTags || total.away[j] == 0) break;
    const ScaledTag& tag = context_.scaling.tags[j];
    const double change = total.offset[j] / total.outside * tag.scale;
    finding.causes.push_back({tag.name, total.away[j], change, tag.unit});
    details.push_back(fmt::format("{} is {} {}", tag.name, amount(change, tag), change > 0 ? "higher" : "lower"));
  }
  finding.message = fmt::format("{:.0f}% of the last {} fits no known operating state; against the nearest one, {}",
                                100 * window.share_of(total.outside, model_),
                                context_.config.span_of(context_.config.window()), list_some(details));
  return finding;
}

/// The newest panes that differ most clearly from the time before this window, if they have jumped from there.
/// The newest one alone may have too few rows of the state to tell.
std::optional<DriftWording::Jump> DriftWording::find_jump(const Suspect& suspect, const Judged& window) const {
  const Limits& limits = model_.limits[suspect.state];
  const Estimate& before = window.tracks[suspect.state].before();
  const auto at = [&](const Table& table) { return table(suspect.measure, suspect.tag); };
  std::optional<Jump> clearest;
  double most_errors = drift_.abrupt;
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

std::optional<double> DriftWording::in_plant_units(const Suspect& suspect) const {
  if (suspect.measure == kSpread) return std::nullopt;
  const Index j = suspect.tag;
  const double sds = suspect.measure == kResidual ? suspect.value / model_.factors.root()[j] : suspect.value;
  return sds * model_.factors.sd()[j] * context_.scaling.tags[j].scale;
}

}  // namespace millwatch::sensors::drift
