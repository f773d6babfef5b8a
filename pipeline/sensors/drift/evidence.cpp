#include "pipeline/sensors/drift/evidence.hpp"

#include <algorithm>

namespace millwatch::sensors::drift {
namespace {

Row weighted_sum(const Table& values, const Column& rows) {
  Row sum = Row::Zero(values.cols());
  for (Index i = 0; i < rows.size(); ++i) sum += rows[i] * values.row(i);
  return sum;
}

/// Per tag: `top`, unless so many rows are beyond it that they are no spikes.
Row spike_limits(const Table& values, double top, const Column& rows, double lasting) {
  const Row beyond = weighted_sum((values.abs() > top).cast<double>(), rows);
  return (beyond < lasting).select(top, Row::Constant(beyond.size(), HUGE_VAL));
}

void clip_spikes(Table& values, double top, const Column& rows, double lasting) {
  if (values.abs().maxCoeff() <= top) return;
  const Row limit = spike_limits(values, top, rows, lasting);
  for (auto row : values.rowwise()) row = row.min(limit).max(-limit);
}

/// A wild value shows in every tag's residual. Clipped one by one, they would all look equally guilty.
void peel_spikes(Table& residual, const FactorModel& model, const Column& rows, double lasting) {
  if (residual.abs().maxCoeff() <= kClip) return;
  const Row limit = spike_limits(residual, kClip, rows, lasting);
  Indices worst(residual.rows());
  Column excess(residual.rows());
  for (Index i = 0; i < residual.rows(); ++i) {
    worst[i] = largest(residual.row(i));
    const double value = residual(i, worst[i]);
    excess[i] = value - std::clamp(value, -limit[worst[i]], limit[worst[i]]);
  }
  model.peel(residual, worst, excess);
}

}  // namespace

Evidence::Evidence(const FactorModel& model, const Clusters& clusters, const Indices& members, Deviation deviation,
                   const Mask& stale, std::int64_t hop)
    : Evidence(stale.size()) {
  if (members.empty()) return;
  Table& level = deviation.level;
  Table& residual = deviation.residual;
  const Column count = clusters.count(members);
  const Row unit = (model.root() / model.sd()).square();
  Table within(count.size(), unit.size());
  for (Index i = 0; i < count.size(); ++i) within.row(i) = clusters.variance.row(members[i]) * unit;
  const double lasting = static_cast<double>(hop) / 10;
  clip_spikes(level, kClip, count, lasting);
  peel_spikes(residual, model, count, lasting);
  clip_spikes(residual, kClip, count, lasting);
  clip_spikes(within, kClip * kClip, count, lasting);

  const double total = count.sum();
  sums.row(kResidual) = weighted_sum(residual, count);
  sums.row(kLevel) = weighted_sum(level, count);
  const Row mean = sums.row(kResidual) / total;
  sums.row(kSpread) = weighted_sum((residual.rowwise() - mean).square() + within, count);

  const Row fresh = (!stale).cast<double>();
  rows = total * fresh;
  sums.rowwise() *= fresh;
}

Evidence& Evidence::operator+=(const Evidence& other) {
  rows += other.rows;
  sums += other.sums;
  return *this;
}

Table Evidence::measures() const {
  Table means = sums.rowwise() / rows.max(1);
  means.row(kSpread) = (means.row(kSpread) + kFloor).log();
  return means;
}

}  // namespace millwatch::sensors::drift
