#include "pipeline/sensors/faults/healthy_scores.hpp"

#include <algorithm>
#include <ranges>

namespace millwatch::sensors::faults {
namespace {

/// The alarm level is this many times as far above the median as the 99th percentile is.
constexpr double kTailSteps = 3.5;
/// And so much higher than anything that has happened twice.
constexpr double kHabitMargin = 2;
/// Of the way from the median to the alarm level.
constexpr double kMostQuiet = 0.7;
/// The ceiling is so many times the lower quartile, and at least what 32 standard deviations in one direction give.
constexpr double kCeilingSteps = 10;
constexpr double kLeastCeiling = 1000;
constexpr double kLeastPcaCeiling = 30;

/// The value that just one in a hundred is above: the 10th highest of 960.
double top_percent(std::vector<double>& values) {
  const auto place = values.begin() + std::ssize(values) / 100;
  std::ranges::nth_element(values, place, std::greater{});
  return *place;
}

}  // namespace

double ceiling_of(std::vector<double>& scores, bool pca) {
  return std::max(kCeilingSteps * quantile(scores, 0.25), pca ? kLeastPcaCeiling : kLeastCeiling);
}

void HealthyScores::add(TimePoint time, const Scored& scored) {
  auto& peak = peaks_[time.time_since_epoch() / apart_];
  peak = std::max(peak, {scored.lasting, time});
  if (rows_++ % step_ != 0) return;
  scores_.push_back(scored.score);
  lasting_.push_back(scored.lasting);
}

double HealthyScores::ceiling(bool pca) const {
  std::vector<double> scores = lasting_;
  return ceiling_of(scores, pca);
}

Limits HealthyScores::limits(double ceiling) const {
  const auto below_ceiling = [&](std::vector<double> values) {
    std::erase_if(values, [&](double value) { return value > ceiling; });
    return values.empty() ? std::vector{ceiling} : values;
  };
  std::vector<double> scores = below_ceiling(scores_);
  std::vector<double> lasting = below_ceiling(lasting_);
  const double middle = quantile(lasting);
  const double high = top_percent(lasting);
  const TimePoint highest = std::ranges::max(std::views::values(peaks_)).second;
  double second = middle;
  for (const auto& [stretch, peak] : peaks_) {
    if (std::chrono::abs(peak.second - highest) > apart_) second = std::max(second, peak.first);
  }
  const double alarm =
      std::min(middle + std::max(kTailSteps * (high - middle), kHabitMargin * (second - middle)), ceiling);
  return {top_percent(scores), alarm, std::min((high + alarm) / 2, middle + kMostQuiet * (alarm - middle))};
}

std::vector<TimePoint> HealthyScores::peaks_above(double level) const {
  std::vector<TimePoint> times;
  for (const auto& [peak, time] : std::views::values(peaks_)) {
    if (peak > level) times.push_back(time);
  }
  return times;
}

}  // namespace millwatch::sensors::faults
