#include "pipeline/sensors/faults/fault_alarms.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Alarms go by hops of at least so many rows.
constexpr std::int64_t kLeastHop = 20;
constexpr double kCalmSmoothing = 0.05;
/// A jump must be this many times as far above the usual ones as any of the last so many hops.
constexpr double kStandsOut = 4;
constexpr std::int64_t kRememberedHops = 2;
/// The score goes with the square of the error, so this is 4 times as far off.
constexpr double kWorse = 16;
/// An alarm that returns within kReturn times its wait takes kBackOff times as long to clear.
constexpr std::int64_t kReturn = 8;
constexpr std::int64_t kBackOff = 4;
constexpr std::int64_t kLongestWaitWindows = 4;
/// In place of those hops, while the baseline is outgrown.
constexpr std::int64_t kRememberedWindows = 14;
constexpr std::size_t kMostStanding = 8;

}  // namespace

void FaultAlarms::judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge) {
  if (row_++ % hop() == 0) peaks_.push_front(0);
  if (std::ssize(peaks_) > kRememberedWindows * context_.config.panes) peaks_.pop_back();
  const bool outgrown = context_.results.alarms.any_active(v1::Alarm::BASELINE_OUTGROWN);
  if (outgrown || !standing_.empty()) {
    follow(time, scored, limits, gauge, outgrown ? std::ssize(peaks_) : kRememberedHops);
  } else if (scored.lasting > limits.alarm) {
    jumps_.stop();
    calm_.reset();
    newest_.clear();
    raise(time, scored, describe(Blame::of_row(gauge, scored, model_), scored, limits));
  }
  if (scored.lasting > limits.quiet) high_at_ = row_;
  if (row_ - high_at_ >= wait_) clear(time, "The plant is back to normal");
  if (outgrown && row_ - told_at_ > kLongestWaitWindows * context_.config.window()) {
    clear(time, "This has lasted, and now counts as a part of BASELINE_OUTGROWN");
  }
}

bool FaultAlarms::has_jumped(TimePoint time, const Limits& limits, const Gauge& gauge, std::int64_t hops) {
  // The ramps' model, if there is one, so that a change of state is no jump.
  const std::optional<double> score = jumps_.next(time, gauge.row(), model_.models.back());
  if (!score) return false;
  const double calm = calm_.value_or(*score);
  calm_ = calm + kCalmSmoothing * (*score - calm);
  const double peak = *std::max_element(peaks_.begin(), peaks_.begin() + std::min(hops + 1, std::ssize(peaks_)));
  // A jump takes some rows to show in full, and must not be held against its own start.
  newest_.push_back(*score);
  if (std::ssize(newest_) > kLeastHop / 2) {
    peaks_.front() = std::max(peaks_.front(), newest_.front());
    newest_.pop_front();
  }
  return *score - calm > std::max(limits.alarm - model_.usual, kStandsOut * (peak - calm));
}

void FaultAlarms::follow(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge, std::int64_t hops) {
  const bool jumped = has_jumped(time, limits, gauge, hops);
  // Smoothing takes some rows to show a fault's full size.
  if (row_ - told_at_ < kLeastHop) {
    told_ = std::max(told_, scored.lasting);
    return;
  }
  if (scored.lasting <= limits.alarm) return;
  if (jumped) {
    Blame blame = jumps_.blame(model_.models.back());
    blame.state = scored.state;
    const Index tag = ranking(blame.contribution)[0];
    // The end of a fault is a jump too.
    const bool is_start = jumps_.went_away(tag, gauge.model(scored.state).centre) || standing_.empty();
    if (is_start && naming(context_.scaling.tags[tag].name) == standing_.end()) {
      Finding finding = describe(blame, scored, limits);
      if (standing_.size() < kMostStanding) return raise(time, scored, std::move(finding));
      return worsen(time, scored, std::move(finding));
    }
  }
  if (!standing_.empty() && scored.lasting > kWorse * told_) {
    worsen(time, scored, describe(Blame::of_row(gauge, scored, model_), scored, limits));
  }
}

std::vector<FaultAlarms::Standing>::iterator FaultAlarms::naming(const std::string& tag) {
  return std::ranges::find_if(standing_,
                              [&](const Standing& alarm) { return std::ranges::count(alarm.tags, tag) > 0; });
}

void FaultAlarms::worsen(TimePoint time, const Scored& scored, Finding finding) {
  const auto known = naming(finding.causes[0].name);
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
