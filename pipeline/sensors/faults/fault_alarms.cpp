#include "pipeline/sensors/faults/fault_alarms.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/alarms/incidents.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Alarms go by hops of at least so many rows.
constexpr std::int64_t kLeastHop = 20;
constexpr double kSlowSmoothing = 0.03;
/// A jump must be this many times as far above the usual ones as any of the last so many hops. A fault that is spread
/// over many tags makes jumps of its own, in many.
constexpr double kStandsOut = 4;
constexpr double kStandsOutOfSpread = 16;
constexpr std::int64_t kRememberedHops = 2;
constexpr std::int64_t kLeastRemembered = 120;
/// The score goes with the square of the error, so this is 4 times as far off.
constexpr double kWorse = 16;
/// An alarm that returns within kReturn times its wait takes kBackOff times as long to clear.
constexpr std::int64_t kReturn = 8;
constexpr std::int64_t kBackOff = 4;
constexpr std::int64_t kLongestWaitWindows = 4;
/// In place of those hops, while no FAULT stands but the baseline is outgrown.
constexpr std::int64_t kRememberedWindows = 14;
constexpr std::size_t kMostStanding = 8;
/// A fault has spread after so many looks, so many rows apart.
constexpr int kLooks = 3;
constexpr std::int64_t kLookEvery = 10;

}  // namespace

void FaultAlarms::judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge) {
  ++row_;
  if (outgrowth_.active() || !standing_.empty()) {
    follow(time, scored, limits, gauge);
    if (row_ % kLookEvery == 0 && !standing_.empty() && !any_spread()) follow_spread(time, limits, gauge);
  } else if (scored.lasting > limits.alarm) {
    jumps_.forget();
    const Finding finding = describe(Blame::of_row(gauge, scored, model_), scored, limits);
    raise(time, scored, finding);
    outgrowth_.absorbs(time, finding);  // it sounds either way, as it may be true
  }
  // A fault that is too small to stay near the alarm level has not ended either.
  slow_ += kSlowSmoothing * (std::min(scored.score, limits.alarm) - slow_);
  if (scored.lasting > limits.quiet || slow_ > std::min(limits.limit, limits.quiet)) high_at_ = row_;
  if (row_ - high_at_ >= wait_) clear(time, "The plant is back to normal");
  if (row_ - told_at_ > kLongestWaitWindows * context_.config.window() && !standing_.empty() && outgrowth_.active()) {
    clear(time, "This has lasted, and now counts as a part of BASELINE_OUTGROWN");
  }
}

void FaultAlarms::follow(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge) {
  // The ramps' model, if there is one, so that a change of state is no jump.
  const std::int64_t memory =
      standing_.empty() ? kRememberedWindows * context_.config.window() : kRememberedHops * hop();
  const double jump = jumps_.next(time, gauge.row(), model_.models.back(), limits.alarm - model_.usual,
                                  std::max(memory, kLeastRemembered));
  // Smoothing takes some rows to show a fault's full size.
  const bool just_told = row_ - told_at_ < kLeastHop;
  if (just_told) told_ = std::max(told_, scored.lasting);
  if (jump > kStandsOut && !just_told && raise_for_jump(time, scored, limits, jump)) return;
  if (just_told || scored.lasting <= limits.alarm) return;
  const auto finding = [&] { return describe(Blame::of_row(gauge, scored, model_), scored, limits); };
  if (!standing_.empty()) {
    if (scored.lasting > kWorse * told_) worsen(time, scored, finding());
  } else if (row_ - absorbed_at_ >= hop()) {
    absorbed_at_ = row_;
    outgrowth_.absorbs(time, finding());
  }
}

bool FaultAlarms::raise_for_jump(TimePoint time, const Scored& scored, const Limits& limits, double jump) {
  Blame blame = jumps_.blame(model_.models.back());
  blame.state = scored.state;
  const Index tag = ranking(blame.contribution)[0];
  Indices others = named_tags();
  const bool named = std::erase(others, tag) > 0;
  // The end of a fault is a jump too.
  if (jumps_.mended(tag, others, model_.models.back())) {
    jumps_.disregard();
    return false;
  }
  if (named || scored.lasting <= limits.alarm) return false;
  if (any_spread() && jump <= kStandsOutOfSpread && !jumps_.is_lone(blame)) return false;
  jumps_.disregard();
  const Finding finding = describe(blame, scored, limits);
  standing_.size() < kMostStanding ? raise(time, scored, finding) : worsen(time, scored, finding);
  return true;
}

void FaultAlarms::follow_spread(TimePoint time, const Limits& limits, const Gauge& gauge) {
  Indices ignored;
  std::ranges::set_union(named_tags(), gauge.missing(), std::back_inserter(ignored));
  const auto left_by = [&](const Ellipsoid& model) {
    return model.score(Examined(model, gauge.row(), ignored, Completion(model, ignored)).projection);
  };
  const auto explains_it = [&](const Ellipsoid& model) { return left_by(model) <= limits.quiet; };
  const bool explained = ignored.size() == gauge.row().size() || std::ranges::any_of(model_.models, explains_it);
  unexplained_ = explained ? 0 : unexplained_ + 1;
  if (unexplained_ < kLooks) return;

  unexplained_ = 0;
  const Ellipsoid& nearest = *std::ranges::min_element(model_.models, {}, left_by);
  Finding news{.causes =
                   Blame(nearest, gauge.row(), ignored, Completion(nearest, ignored)).causes(context_.scaling.tags)};
  Standing& alarm = standing_.back();
  const std::vector<std::string> more = names_of(news.causes);
  news.message = fmt::format("The fault has spread from {} to {}", list_some(alarm.tags), list_some(more));
  alarm.tags.insert(alarm.tags.end(), more.begin(), more.end());
  context_.results.alarms.extend(time, alarm.key, std::move(news));
}

void FaultAlarms::end_hop(TimePoint time) { outgrowth_.advance(time, !standing_.empty(), any_spread()); }

void FaultAlarms::accept_state(Period accepted) {
  jumps_.forget();
  outgrowth_.forgive_new_states(accepted.end);
  // The ramp into the state may have come in the hop before it.
  clear(accepted.end, "The state has been accepted", accepted.start - context_.config.hop * context_.config.interval);
}

bool FaultAlarms::any_spread() const {
  return std::ranges::any_of(standing_, [](const Standing& alarm) { return alarm.tags.size() >= kSpreadTags; });
}

Indices FaultAlarms::named_tags() const {
  const std::vector<ScaledTag>& tags = context_.scaling.tags;
  Mask named = Mask::Constant(std::ssize(tags), false);
  for (const Standing& alarm : standing_) {
    for (const std::string& name : alarm.tags) named[std::ranges::find(tags, name, &Tag::name) - tags.begin()] = true;
  }
  return indices_of(named);
}

void FaultAlarms::worsen(TimePoint time, const Scored& scored, Finding finding) {
  const auto names_it = [&](const Standing& alarm) {
    return std::ranges::count(alarm.tags, finding.causes[0].name) > 0;
  };
  const auto known = std::ranges::find_if(standing_, names_it);
  Standing& alarm = known == standing_.end() ? standing_.back() : *known;
  alarm.tags = names_of(finding.causes);
  told_ = std::max(told_, scored.lasting);
  told_at_ = row_;
  finding.message = "Worse: " + finding.message;
  context_.results.alarms.replace(time, alarm.key, std::move(finding), true);
}

void FaultAlarms::raise(TimePoint time, const Scored& scored, Finding finding) {
  if (standing_.empty()) {
    const bool returned = cleared_at_ && row_ - *cleared_at_ < kReturn * wait_;
    wait_ = std::max(hop(), returned ? std::min(kBackOff * wait_, kLongestWaitWindows * context_.config.window()) : 0);
    told_ = 0;
  }
  told_ = std::max(told_, scored.lasting);
  told_at_ = row_;
  std::vector<std::string> tags = names_of(finding.causes);
  unexplained_ = 0;
  std::string key = context_.results.alarms.raise(time, "fault/" + tags[0], std::move(finding));
  standing_.push_back({std::move(key), time, std::move(tags)});
}

Finding FaultAlarms::describe(const Blame& blame, const Scored& scored, const Limits& limits) const {
  Finding finding{.kind = v1::Alarm::FAULT,
                  .subject = context_.states[model_.groups[blame.state][0]],
                  .causes = blame.causes(context_.scaling.tags)};
  const Cause& first = finding.causes[0];
  finding.message =
      fmt::format("{} is {} {} the value that fits the other tags, and the fault score is {} times its limit{}",
                  first.name, rough_amount(std::abs(*first.change), first.unit), *first.change > 0 ? "above" : "below",
                  rough_amount(scored.score / limits.limit), other_causes(finding));
  return finding;
}

bool FaultAlarms::set_aside(TimePoint time, const std::string& tag, std::string_view why) {
  // The tags after the first may be there for its sake alone. If not, the next rows raise them anew.
  return 0 < std::erase_if(standing_, [&](Standing& alarm) {
           if (alarm.tags[0] == tag) {
             context_.results.alarms.clear(time, alarm.key, fmt::format("{} is {}", tag, why));
             return true;
           }
           if (std::erase(alarm.tags, tag) > 0) context_.results.alarms.recover(time, alarm.key, {tag}, why);
           return false;
         });
}

void FaultAlarms::clear(TimePoint time, const std::string& message, TimePoint start) {
  std::erase_if(standing_, [&](const Standing& alarm) {
    if (alarm.since < start) return false;
    context_.results.alarms.clear(time, alarm.key, message);
    cleared_at_ = row_;
    return true;
  });
}

std::int64_t FaultAlarms::hop() const { return std::max(context_.config.hop, kLeastHop); }

}  // namespace millwatch::sensors::faults
