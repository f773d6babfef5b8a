#include "pipeline/sensors/baseline/training.hpp"

#include <fmt/core.h>

#include <numeric>

namespace millwatch::sensors {
namespace {

/// Means and variances take 16 bytes a value, and fitting as much again.
constexpr Index kMostPooledValues = Index{1} << 28;

void resize(Clusters& clusters, Index size) {
  clusters.count.conservativeResize(size);
  clusters.mean.conservativeResize(size, Eigen::NoChange);
  clusters.variance.conservativeResize(size, Eigen::NoChange);
}

/// There must be room for it.
void append(Training& training, const Pane& pane) {
  const Index used = std::ssize(training.pane_of);
  const Index added = pane.clusters.size();
  training.clusters.count.segment(used, added) = pane.clusters.count;
  training.clusters.mean.middleRows(used, added) = pane.clusters.mean;
  training.clusters.variance.middleRows(used, added) = pane.clusters.variance;
  training.pane_of.resize(used + added, training.panes());
  training.stale.push_back(pane.stale);
}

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

void Training::extend(Index state, const std::vector<Pane>& panes) {
  states.resize(std::max(std::ssize(states), state + 1));
  Index size = clusters.size();
  for (const Pane& pane : panes) {
    for (Index i = 0; i < pane.clusters.size(); ++i) states[state].push_back(size++);
  }
  resize(clusters, size);
  for (const Pane& pane : panes) append(*this, pane);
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

void TrainingCollector::add(const Pane& pane) { append(training_, pane); }

Training TrainingCollector::take() {
  resize(training_.clusters, std::ssize(training_.pane_of));
  return std::move(training_);
}

}  // namespace millwatch::sensors
