#include "pipeline/sensors/drift/calibration.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <map>

namespace millwatch::sensors::drift {
namespace {

constexpr double kLeastError = 0.002;
constexpr double kMostCorrelation = 0.9;
constexpr double kMostPriorFreedom = 20;

/// Sums for the correlation between each window and the next one that does not overlap it.
struct Persistence {
  Table products;
  Table squares;
};

std::vector<Evidence> windows_of(const std::vector<Evidence>& pane_evidence, int panes) {
  std::vector<Evidence> windows(pane_evidence.begin(), pane_evidence.end() - (panes - 1));
  for (std::size_t w = 0; w < windows.size(); ++w) {
    for (int i = 1; i < panes; ++i) windows[w] += pane_evidence[w + i];
  }
  return windows;
}

/// Fills in all but the quantile, and returns each tag's degrees of freedom.
Row observe(Limits& limits, const std::vector<Evidence>& windows, int panes, Persistence& persistence) {
  const Index tags = windows[0].rows.size();
  Column rows(std::ssize(windows));
  std::ranges::transform(windows, rows.begin(), [](const Evidence& window) { return window.rows.maxCoeff(); });
  limits.presence = Presence(rows);
  const auto counts = [&](const Evidence& window) -> Row {
    return (window.rows >= limits.presence.least()).cast<double>();
  };

  Row seen = Row::Zero(tags);
  limits.usual_spread.setZero(tags);
  for (const Evidence& window : windows) {
    seen += counts(window);
    limits.usual_spread += counts(window) * window.measures().row(kSpread);
  }
  limits.ready = seen >= static_cast<double>(Presence::windows_needed(panes));
  seen = seen.max(1);
  limits.usual_spread /= seen;

  std::vector<Table> values;
  Table squares = Table::Zero(kMeasures, tags);
  Table products = Table::Zero(kMeasures, tags);
  for (const Evidence& window : windows) {
    Table& value = values.emplace_back(window.measures());
    value.row(kSpread) -= limits.usual_spread;
    value.rowwise() *= counts(window) / limits.thinness(window.rows).sqrt();
    squares += value.square();
    if (std::ssize(values) > panes) products += value * values[values.size() - 1 - panes];
  }
  limits.variance = squares.rowwise() / seen + kLeastError * kLeastError;
  persistence.squares += squares / limits.variance;
  persistence.products += products / limits.variance;
  return (seen / panes - 1).max(0.5);
}

/// How far the tags' variances may borrow from each other: the more alike they are, the more (Smyth's limma).
double prior_freedom(const Row& variance, const Row& freedom) {
  const Row half = freedom / 2;
  const Row logs = (variance * half).log() - half.unaryExpr([](double x) { return boost::math::digamma(x); });
  const double by_chance = half.unaryExpr([](double x) { return boost::math::trigamma(x); }).mean();
  const double excess = (logs - logs.mean()).square().mean() - by_chance;
  return std::min({2 / std::max(excess, 1e-9), kMostPriorFreedom, static_cast<double>(variance.size()) / 2});
}

void moderate(Limits& limits, const Row& freedom, double tail) {
  limits.quantile.resizeLike(limits.variance);
  std::map<double, double> quantiles;  // most tags share their degrees of freedom
  for (const Index m : {kResidual, kLevel, kSpread}) {
    auto variance = limits.variance.row(m);
    const double prior = m == kLevel ? 0 : prior_freedom(variance, freedom);
    std::vector<double> all(variance.begin(), variance.end());
    variance = variance.max((freedom * variance + prior * quantile(all)) / (freedom + prior));
    for (Index j = 0; j < freedom.size(); ++j) {
      const auto [entry, is_new] = quantiles.try_emplace(freedom[j] + prior);
      if (is_new) entry->second = -boost::math::quantile(boost::math::students_t(entry->first), tail);
      limits.quantile(m, j) = entry->second;
    }
  }
}

}  // namespace

Estimate Limits::estimate(const Evidence& evidence) const {
  Estimate estimate{evidence.measures(), (variance.rowwise() * thinness(evidence.rows)).sqrt()};
  estimate.value.row(kSpread) -= usual_spread;
  return estimate;
}

Table Limits::bounds(const Table& error, const DriftConfig& drift) const {
  Table bound = quantile * error;
  bound.row(kLevel) = bound.row(kLevel).max(drift.min_level);
  bound.row(kSpread) = bound.row(kSpread).max(std::log(drift.min_spread));
  return bound;
}

std::vector<Limits> calibrate(const std::vector<std::vector<Evidence>>& held_out, int panes, double false_alarm_rate) {
  const Index tags = held_out[0][0].rows.size();
  std::vector<Limits> limits(held_out.size());
  std::vector<Row> freedom(held_out.size());
  Persistence persistence{Table::Zero(kMeasures, tags), Table::Constant(kMeasures, tags, 1e-12)};
  for (std::size_t s = 0; s < limits.size(); ++s) {
    freedom[s] = observe(limits[s], windows_of(held_out[s], panes), panes, persistence);
  }

  // A measure that wanders slowly has shown less of its range than the number of windows suggests.
  const Table correlation = (persistence.products / persistence.squares).max(0).min(kMostCorrelation);
  const double tail = false_alarm_rate / static_cast<double>(2 * kMeasures * tags * std::ssize(limits));
  for (std::size_t s = 0; s < limits.size(); ++s) {
    limits[s].variance /= 1 - correlation;
    moderate(limits[s], freedom[s], tail);
  }
  return limits;
}

}  // namespace millwatch::sensors::drift
