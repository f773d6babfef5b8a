#include "pipeline/sensors/faults/healthy_scores.hpp"

#include <algorithm>
#include <ranges>

namespace millwatch::sensors::faults {
namespace {

/// The alarm level is this many times as far above the median as the 99th percentile is.
constexpr double kTailSteps = 3.5;
/// And so much higher than anything that has happened twice.
constexpr double kHabitMargin = 2;

/// The value that just one in a hundred is above: the 10th highest of 960.
double top_percent(std::vector<double>& values) {
  const auto place = values.begin() + std::ssize(values) / 100;
  std::ranges::nth_element(values, place, std::greater{});
  return *place;
}

}  // namespace

void HealthyScores::add(TimePoint time, const Scored& scored) {
  auto& peak = peaks_[time.time_since_epoch() / apart_];
  peak = std::max(peak, {scored.lasting, time});
  if (rows_++ % step_ != 0) return;
  scores_.push_back(scored.score);
  lasting_.push_back(scored.lasting);
}

Limits HealthyScores::limits() {
  const double middle = quantile(lasting_);
  const double high = top_percent(lasting_);
  const TimePoint highest = std::ranges::max(std::views::values(peaks_)).second;
  double second = middle;
  for (const auto& [stretch, peak] : peaks_) {
    if (std::chrono::abs(peak.second - highest) > apart_) second = std::max(second, peak.first);
  }
  const double alarm = middle + std::max(kTailSteps * (high - middle), kHabitMargin * (second - middle));
  return {top_percent(scores_), alarm, (high + alarm) / 2};
}

std::optional<TimePoint> HealthyScores::peak_above(double level) const {
  const auto [peak, time] = std::ranges::max(std::views::values(peaks_));
  return peak > level ? std::optional(time) : std::nullopt;
}

}  // namespace millwatch::sensors::faults
