#include "pipeline/sensors/drift/settling.hpp"

namespace millwatch::sensors::drift {
namespace {

/// Over fewer rows, even a plant on the move looks steady.
constexpr double kLeastRows = 120;
/// The rest may be the ramp into the state.
constexpr double kLeastShare = 0.75;

double rows_of(const std::deque<Clusters>& panes) {
  double rows = 0;
  for (const Clusters& pane : panes) rows += pane.count.sum();
  return rows;
}

}  // namespace

void Settling::add(const ExaminedPane& pane) {
  if (pane.evidence.outside == 0) return;
  Mask outside = Mask::Constant(pane.clusters.size(), true);
  for (const Indices& members : pane.members) outside(members) = false;
  outside_.push_back(pane.clusters.pick(indices_of(outside)));
  stale_ = pane.stale;
  while (rows_of(outside_) - outside_.front().count.sum() >= kLeastRows) outside_.pop_front();
}

bool Settling::steady() const {
  const double rows = rows_of(outside_);
  if (rows < kLeastRows) return false;
  Row centre = Row::Zero(stale_.size());
  for (const Clusters& pane : outside_) centre += (pane.mean.colwise() * pane.count).colwise().sum() / rows;
  const FactorModel model = model_.factors.without(stale_);
  double near = 0;
  for (const Clusters& pane : outside_) {
    const Distance distance = model.distance({model.locate(pane.mean).clusters, model.locate(centre).clusters}, 0);
    near += (distance.rest <= model_.gates.maxCoeff()).select(pane.count, 0).sum();
  }
  return near >= kLeastShare * rows;
}

}  // namespace millwatch::sensors::drift
