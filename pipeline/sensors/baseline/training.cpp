#include "pipeline/sensors/baseline/training.hpp"

#include <fmt/core.h>

#include <numeric>

namespace millwatch::sensors {
namespace {

/// Means and variances take 16 bytes a value, and fitting as much again.
constexpr Index kMostPooledValues = Index{1} << 28;

}  // namespace

Indices Training::everything() const {
  Indices all(clusters.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Column Training::rows_per_pane(const Indices& which) const {
  Column rows = Column::Zero(panes());
  for (const Index i : which) rows[pane_of[i]] += clusters.count[i];
  return rows;
}

Column Training::rows_per_window(const Indices& which, int panes) const {
  const Column per_pane = rows_per_pane(which);
  Column rows(per_pane.size() - panes + 1);
  for (Index w = 0; w < rows.size(); ++w) rows[w] = per_pane.segment(w, panes).sum();
  return rows;
}

TrainingCollector::TrainingCollector(const BaselineRows& rows, const SensorConfig& config, Index tags) {
  const Index most = std::min(rows.rows(), ((rows.last() - rows.first()) / config.hop + 1) * config.micro_clusters);
  if (most * tags > kMostPooledValues) {
    throw InputError(
        fmt::format("the baseline makes {} micro-clusters of {} tags, and at most {} fit in memory; "
                    "lower micro_clusters, lengthen hop or shorten the baseline",
                    most, tags, kMostPooledValues / tags));
  }
  training_.clusters = {Column(most), Table(most, tags), Table(most, tags)};
}

void TrainingCollector::add(const Pane& pane) {
  const Index used = std::ssize(training_.pane_of);
  const Index added = pane.clusters.size();
  training_.clusters.count.segment(used, added) = pane.clusters.count;
  training_.clusters.mean.middleRows(used, added) = pane.clusters.mean;
  training_.clusters.variance.middleRows(used, added) = pane.clusters.variance;
  training_.pane_of.resize(used + added, training_.panes());
  training_.stale.push_back(pane.stale);
}

Training TrainingCollector::take() {
  const Index used = std::ssize(training_.pane_of);
  training_.clusters.count.conservativeResize(used);
  training_.clusters.mean.conservativeResize(used, Eigen::NoChange);
  training_.clusters.variance.conservativeResize(used, Eigen::NoChange);
  return std::move(training_);
}

}  // namespace millwatch::sensors
