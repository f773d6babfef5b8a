#include "pipeline/sensors/drift/baseline_creep.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace millwatch::sensors::drift {
namespace {

/// That any tag of a steady plant is called creeping.
constexpr double kChance = 0.01;
constexpr Index kLeastWindows = 6;

/// Per column: the rise of its fitted line from first to last, if that is significant and over one standard deviation.
Row steady_rise(Table series, Column time) {
  const auto count = static_cast<double>(time.size());
  time -= time.mean();
  series.rowwise() -= Row(series.colwise().mean());
  const double spread = time.square().sum();
  const Row slope = (series.colwise() * time).colwise().sum() / spread;
  for (Index i = 0; i < time.size(); ++i) series.row(i) -= time[i] * slope;

  // Slow wander makes lines by chance, so windows that resemble their neighbours count for less.
  const Row left = series.square().colwise().sum() + 1e-12;
  const Row memory =
      ((series.topRows(time.size() - 1) * series.bottomRows(time.size() - 1)).colwise().sum() / left).max(0);
  const Row error = (left / (count - 2) / spread * (1 + memory) / (1 - memory)).sqrt();
  const double tail = kChance / 4 / static_cast<double>(series.cols());
  const double needed = -boost::math::quantile(boost::math::students_t(count - 2), tail);
  const Row rise = slope * (time.maxCoeff() - time.minCoeff());
  return (slope.abs() > needed * error && slope.square() * spread > left && rise.abs() > 1).select(rise, 0);
}

}  // namespace

Row find_creep(const std::vector<std::vector<Evidence>>& held_out, int panes, const FactorModel& model) {
  const Index tags = model.sd().size();
  const Index most = std::ssize(held_out[0]) / panes;
  Table residuals(most, tags);
  Table levels(most, tags);
  Column time(most);
  Index seen = 0;
  for (Index w = 0; w < most; ++w) {
    Evidence window(tags);
    for (const std::vector<Evidence>& state : held_out) {
      for (int i = 0; i < panes; ++i) window += state[w * panes + i];
    }
    if (window.rows.maxCoeff() == 0) continue;
    const Table measures = window.measures();
    residuals.row(seen) = measures.row(kResidual);
    levels.row(seen) = measures.row(kLevel);
    time[seen++] = static_cast<double>(w);
  }
  if (seen < kLeastWindows) return Row::Zero(tags);

  // A creeping tag shows more weakly in the residuals of those that it helps to predict.
  Row residual = steady_rise(residuals.topRows(seen), time.head(seen));
  residual = (2 * residual.abs() >= residual.abs().maxCoeff()).select(residual / model.root(), 0);
  const Row level = steady_rise(levels.topRows(seen), time.head(seen));
  return (level != 0).select(level, residual) * model.sd();
}

}  // namespace millwatch::sensors::drift
