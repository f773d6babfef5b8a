#include "pipeline/sensors/faults/fault_alarms.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Alarms go by hops of at least so many rows.
constexpr std::int64_t kLeastHop = 20;
constexpr double kCalmSmoothing = 0.05;
/// A rise is sudden if the score is this many times as far above the usual as it just was.
constexpr double kSudden = 5;
/// The score goes with the square of the error, so this is 4 times as far off.
constexpr double kWorse = 16;
/// An alarm that returns within kReturn times its wait takes kBackOff times as long to clear.
constexpr std::int64_t kReturn = 8;
constexpr std::int64_t kBackOff = 4;
constexpr std::int64_t kLongestWaitWindows = 4;
/// While the baseline is outgrown, a fault must be so much above all of the last so many windows.
constexpr double kStandsOut = 4;
constexpr std::int64_t kRememberedWindows = 14;
constexpr std::size_t kMostStanding = 8;

}  // namespace

void FaultAlarms::judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge) {
  if (row_++ % hop() == 0) peaks_.push_front(0);
  if (std::ssize(peaks_) > kRememberedWindows * context_.config.panes) peaks_.pop_back();
  const bool outgrown = context_.results.alarms.any_active(v1::Alarm::BASELINE_OUTGROWN);
  const bool counts = !outgrown || !standing_.empty() || scored.lasting > kStandsOut * recent_peak(std::ssize(peaks_));
  if (scored.lasting > limits.alarm && counts) over_level(time, scored, limits, gauge);
  if (scored.lasting > limits.quiet) high_at_ = row_;
  if (row_ - high_at_ >= wait_) clear(time, "The plant is back to normal");
  if (outgrown && row_ - told_at_ > kLongestWaitWindows * context_.config.window()) {
    clear(time, "This has lasted, and now counts as a part of BASELINE_OUTGROWN");
  }
  peaks_.front() = std::max(peaks_.front(), scored.lasting);
  calm_ += kCalmSmoothing * (scored.lasting - calm_);
}

void FaultAlarms::over_level(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge) {
  if (standing_.empty()) {
    const bool returned = cleared_at_ && row_ - *cleared_at_ < kReturn * wait_;
    wait_ = std::max(hop(), returned ? std::min(kBackOff * wait_, kLongestWaitWindows * context_.config.window()) : 0);
    told_ = scored.lasting;
    return raise(time, describe(scored, limits, gauge));
  }
  const auto excess = [&](double score) { return std::max(score - model_.usual, 0.0); };
  const bool sudden = excess(scored.lasting) > kSudden * excess(calm_) && scored.lasting > recent_peak(2);
  // Smoothing takes some rows to show a fault's full size.
  if (row_ - told_at_ < kLeastHop) {
    told_ = std::max(told_, scored.lasting);
    return;
  }
  const bool worse = scored.lasting > kWorse * told_;
  if (!sudden && !worse) return;

  Finding finding = describe(scored, limits, gauge);
  const auto names_it = [&](const Standing& alarm) {
    return std::ranges::count(alarm.tags, finding.causes[0].name) > 0;
  };
  const auto known = std::ranges::find_if(standing_, names_it);
  if (sudden && known == standing_.end() && standing_.size() < kMostStanding) {
    told_ = std::max(told_, scored.lasting);
    return raise(time, std::move(finding));
  }
  if (!worse && known != standing_.end()) return;
  Standing& alarm = known == standing_.end() ? standing_.back() : *known;
  alarm.tags = names_of(finding.causes);
  told_ = std::max(told_, scored.lasting);
  told_at_ = row_;
  finding.message = "Worse: " + finding.message;
  context_.results.alarms.replace(time, alarm.key, std::move(finding), true);
}

void FaultAlarms::raise(TimePoint time, Finding finding) {
  told_at_ = row_;
  std::vector<std::string> tags = names_of(finding.causes);
  std::string key = context_.results.alarms.raise(time, "fault/" + tags[0], std::move(finding));
  standing_.push_back({std::move(key), time, std::move(tags)});
}

Finding FaultAlarms::describe(const Scored& scored, const Limits& limits, Gauge& gauge) const {
  const Blame blame(gauge, scored, model_.states());
  Finding finding{
      .kind = v1::Alarm::FAULT, .subject = context_.states[blame.state], .causes = blame.causes(context_.scaling.tags)};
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

double FaultAlarms::recent_peak(std::int64_t hops) const {
  double peak = 0;
  for (std::int64_t i = 1; i <= hops && i < std::ssize(peaks_); ++i) peak = std::max(peak, peaks_[i]);
  return peak;
}

std::int64_t FaultAlarms::hop() const { return std::max(context_.config.hop, kLeastHop); }

}  // namespace millwatch::sensors::faults
