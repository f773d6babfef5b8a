#include "pipeline/core/series.hpp"

#include <algorithm>

namespace millwatch {
namespace {

constexpr int kMostPoints = 600;

/// Digits beyond those that any plot can show would treble the size of the JSON.
void round_for_plot(Plotted::Values& values) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double value : values) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  const double range = std::max(high - low, 1e-8 * std::abs(high));
  const double steps = std::pow(10, std::ceil(5 - std::log10(range)));
  if (!std::isnormal(steps)) return;
  for (double& value : values) value = std::round(value * steps) / steps;
}

}  // namespace

double plot_time(TimePoint time) {
  return static_cast<double>(std::chrono::round<std::chrono::milliseconds>(time).time_since_epoch().count()) / 1000;
}

Plotted::Plotted(const Thinned::Buckets& buckets, Duration step) {
  if (buckets.empty()) return;
  const Duration cell = (buckets.back()->last - buckets.front()->first) / kMostPoints;
  for (auto first = buckets.begin(); first != buckets.end();) {
    auto end = first + 1;
    while (end != buckets.end() && (*end)->last - (*first)->first <= cell) ++end;
    Bucket point = merged({first, end});
    if (!points_.empty() && gap_between(points_.back(), point, std::max(step, cell / 4))) {
      const TimePoint between = points_.back().last + (point.first - points_.back().last) / 2;
      points_.push_back({between, between});
    }
    points_.push_back(std::move(point));
    first = end;
  }
}

void Plotted::describe(std::size_t column, v1::Series& out) const {
  for (const Bucket& point : points_) {
    out.add_times(plot_time(point.middle()));
    out.add_mean(point.mean(column));
  }
  round_for_plot(*out.mutable_mean());
  extremes(column, *out.mutable_low(), *out.mutable_high());
}

void Plotted::extremes(std::size_t column, Values& low, Values& high) const {
  for (const Bucket& point : points_) {
    low.Add(point.low(column));
    high.Add(point.high(column));
  }
  round_for_plot(low);
  round_for_plot(high);
}

void Plotted::means(std::size_t column, Values& out) const {
  if (std::ranges::all_of(points_, [&](const auto& point) { return std::isnan(point.mean(column)); })) return;
  for (const Bucket& point : points_) out.Add(point.mean(column));
  round_for_plot(out);
}

}  // namespace millwatch
