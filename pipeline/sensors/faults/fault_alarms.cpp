#include "pipeline/sensors/faults/fault_alarms.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::faults {
namespace {

constexpr double kSlowSmoothing = 0.03;
/// A jump must be this many times as far above the usual ones as any of the last so many hops. A fault that is spread
/// over many tags makes jumps of its own, in many.
constexpr double kStandsOut = 4;
constexpr double kStandsOutOfSpread = 16;
constexpr std::int64_t kRememberedHops = 2;
constexpr std::int64_t kLeastRemembered = 120;
/// In place of those hops, while no FAULT is on but the baseline is outgrown.
constexpr std::int64_t kRememberedWindows = 14;
/// A fault has spread after so many looks, so many rows apart.
constexpr int kLooks = 3;
constexpr std::int64_t kLookEvery = 10;
/// Beyond so many tags, that is no news.
constexpr std::size_t kMostNamed = 12;
/// Seasons do not take one tag to this many times the alarm level at once, so that says nothing of the baseline.
constexpr double kLeap = 16;

double score_without(const Indices& ignored, std::span<const float> row, const Ellipsoid& model) {
  return model.score(Examined(model, row, ignored, Completion(model, ignored)).projection);
}

}  // namespace

void FaultAlarms::judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge) {
  const Now now{time, scored, limits, gauge};
  const bool look = ++row_ % kLookEvery == 0;
  high_since_ =
      std::max(scored.own, scored.score) > limits.limit ? high_since_.value_or(time) : std::optional<TimePoint>();
  review_lasting(now, look);
  if (outgrowth_.active() || standing_.on()) {
    follow(now);
    if (look && standing_.on()) follow_spread(now);
  } else if (scored.lasting > limits.alarm) {
    jumps_.forget();
    const Finding finding = describe(now);
    const bool leap = finding.causes.size() == 1 && scored.held > kLeap * limits.alarm;
    // It sounds either way, as it may be true.
    if (tell(now, finding) && !leap) outgrowth_.absorbs(time, finding);
  }
  // A fault that is too small to stay near the alarm level has not ended either.
  slow_ += kSlowSmoothing * (std::min(scored.score, limits.alarm) - slow_);
  const bool high = scored.lasting > limits.quiet || slow_ > std::min(limits.limit, limits.quiet);
  if (high && look && standing_.any() && !standing_.on()) standing_.prolong(describe(now));
  standing_.advance(time, high, gauge.missing());
  if (standing_.any() && outgrowth_.active()) standing_.clear_old(time);
}

void FaultAlarms::follow(const Now& now) {
  // The ramps' model, if there is one, so that a change of state is no jump.
  const std::int64_t memory =
      standing_.on() ? kRememberedHops * standing_.hop() : kRememberedWindows * context_.config.window();
  const double jump = jumps_.next(now.time, now.gauge.row(), model_.models.back(), now.limits.alarm - model_.usual,
                                  std::max(memory, kLeastRemembered));
  if (tell_after_gap(now) || tell_of_leap(now) || (jump > kStandsOut && tell_of_jump(now, jump))) return;
  if (now.scored.lasting <= now.limits.alarm) return;
  if (standing_.on()) {
    if (standing_.is_worse(now.scored.held)) tell(now, describe(now));
  } else if (row_ - absorbed_at_ >= standing_.hop()) {
    absorbed_at_ = row_;
    outgrowth_.absorbs(now.time, describe(now));
  }
}

bool FaultAlarms::tell_of_jump(const Now& now, double jump) {
  Blame blame = jumps_.blame(model_.models.back());
  blame.state = now.scored.state;
  const Index tag = ranking(blame.contribution)[0];
  const bool named = std::ranges::binary_search(standing_.named_tags(), tag);
  // With a lasting twin left out, a tag would hardly show that it has been mended.
  Indices others = standing_.lasting().excused();
  for (const Index suspect : blame.suspects()) std::erase(others, suspect);
  others = union_of(others, standing_.named_tags());
  std::erase(others, tag);
  // The end of a fault is a jump too.
  if (jumps_.mended(tag, others, model_.models.back())) {
    jumps_.disregard();
    return false;
  }
  if (named || now.scored.lasting <= now.limits.alarm) return false;
  if (standing_.spread_is_on() && jump <= kStandsOutOfSpread && !jumps_.is_lone(blame)) return false;
  jumps_.disregard();
  tell(now, describe(now, blame));
  return true;
}

bool FaultAlarms::tell_after_gap(const Now& now) {
  const bool off = jumps_.is_blind_to_any() && standing_.on() && !is_of_whole_process() &&
                   now.scored.own > now.limits.alarm && !rest_is_within(now, now.limits.alarm);
  off_since_gap_ = off ? off_since_gap_ + 1 : 0;
  if (off_since_gap_ < rows_) return false;
  off_since_gap_ = 0;
  const Blame blame = blame_rest(now);
  if (!jumps_.is_blind_to(blame)) return false;
  tell(now, describe(now, blame));
  return true;
}

bool FaultAlarms::tell_of_leap(const Now& now) {
  if (standing_.on()) return false;
  const double peak = absorbed_.since(row_ - kRememberedWindows * context_.config.window()).value_or(0);
  const bool all_count = standing_.known_tags().empty();
  const double rest = all_count ? now.scored.own : std::min(now.scored.own, rest_score(now, now.limits.alarm));
  const double held = held_rest_.next(rest, model_.gate);
  if (jumps_.is_blind_to_any() && held > kStandsOut * std::max(now.limits.alarm, peak)) {
    const Blame blame = all_count ? Blame::of_row(now.gauge, now.scored, model_) : blame_rest(now);
    if (blame.is_lone() && jumps_.is_blind_to(blame)) {
      tell(now, describe(now, blame));
      return true;
    }
  }
  absorbed_.add(row_, held);
  return false;
}

void FaultAlarms::follow_spread(const Now& now) {
  if (standing_.named_tags().size() >= kMostNamed) return;
  const bool explained = rest_is_within(now, now.limits.quiet);
  explained_ |= explained;
  unexplained_ = explained ? 0 : std::min(unexplained_ + 1, kLooks);
  if (unexplained_ < kLooks || is_of_whole_process()) return;

  explained_ = false;
  unexplained_ = 0;
  standing_.extend(now.time, causes_of(now, blame_rest(now)));
}

void FaultAlarms::review_lasting(const Now& now, bool look) {
  LastingTags& lasting = standing_.lasting();
  if (!look && !jumps_.is_blind_to_any() && lasting.all_excused()) return;
  // Most alarms clear long before they could be taken in, and are spared the work.
  const bool follows = outgrowth_.active() || !lasting.empty() || standing_.any_ageing();
  lasting.review({model_.models.back(), now.gauge.row(), now.gauge.missing()},
                 follows ? standing_.standing_tags() : Indices(), look);
}

Indices FaultAlarms::ignored_tags(const Now& now) const {
  return union_of(standing_.known_tags(), now.gauge.missing());
}

double FaultAlarms::rest_score(const Now& now, double enough) const {
  const Indices ignored = ignored_tags(now);
  const std::span<const float> row = now.gauge.row();
  double least = ignored.size() == row.size() ? 0 : HUGE_VAL;
  for (auto model = model_.models.begin(); model != model_.models.end() && least > enough; ++model)
    least = std::min(least, score_without(ignored, row, *model));
  return least;
}

Blame FaultAlarms::blame_rest(const Now& now) const {
  const Indices ignored = ignored_tags(now);
  const std::span<const float> row = now.gauge.row();
  const Ellipsoid& nearest = *std::ranges::min_element(
      model_.models, {}, [&](const Ellipsoid& model) { return score_without(ignored, row, model); });
  Blame blame(nearest, row, ignored, Completion(nearest, ignored));
  blame.state = now.scored.state;
  return blame;
}

void FaultAlarms::end_hop(TimePoint time) { outgrowth_.advance(time, standing_.any(), standing_.any_spread()); }

void FaultAlarms::accept_state(Period accepted) {
  jumps_.forget();
  outgrowth_.forgive_new_states(accepted.end);
  // The ramp into the state may have come in the hop before it.
  standing_.clear_since(accepted.end, "The state has been accepted",
                        accepted.start - context_.config.hop * context_.config.interval);
}

bool FaultAlarms::tell(const Now& now, const Finding& finding) {
  explained_ = false;
  unexplained_ = 0;
  held_rest_.forget();
  absorbed_.drop_newest();
  return standing_.tell(now.time, finding, now.scored.own);
}

std::vector<Cause> FaultAlarms::causes_of(const Now& now, const Blame& blame) const {
  const double rest = std::min(now.limits.quiet, std::lerp(model_.usual, blame.whole, kLoneRest));
  return blame.causes(context_.scaling.tags, blame.left <= rest);
}

Finding FaultAlarms::describe(const Now& now, const Blame& blame) const {
  Finding finding{.kind = v1::Alarm::FAULT,
                  .subject = context_.states[model_.groups[blame.state][0]],
                  .causes = causes_of(now, blame)};
  // Under a FAULT that stands, the score says nothing of when another began.
  if (!standing_.on() && !outgrowth_.active()) finding.began = high_since_;
  const Cause& first = finding.causes[0];
  finding.message =
      fmt::format("{} is {} {} the value that fits the other tags, and the fault score is {} times its limit{}",
                  first.name, rough_amount(std::abs(*first.change), first.unit), *first.change > 0 ? "above" : "below",
                  rough_amount(now.scored.score / now.limits.limit), other_causes(finding));
  return finding;
}

}  // namespace millwatch::sensors::faults
