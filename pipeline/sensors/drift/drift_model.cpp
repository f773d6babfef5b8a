#include "pipeline/sensors/drift/drift_model.hpp"

#include <algorithm>

namespace millwatch::sensors::drift {
namespace {

constexpr int kFolds = 5;
constexpr double kFarthest = 100;

/// The micro-clusters of one state in one pane, and the fold that holds them out.
struct Cell {
  Index state;
  Index pane;
  int fold;
  Indices members;
};

/// Each state's panes are cut, in time order, into folds of about equal rows.
std::vector<Cell> cells_of(const Training& training) {
  std::vector<Cell> cells;
  for (Index s = 0; s < std::ssize(training.states); ++s) {
    const Column rows = training.rows_per_pane(training.states[s]);
    const double total = rows.sum();
    double before = 0;
    for (const Index i : training.states[s]) {
      const Index pane = training.pane_of[i];
      if (cells.empty() || cells.back().state != s || cells.back().pane != pane) {
        cells.push_back({s, pane, static_cast<int>(kFolds * (before + rows[pane] / 2) / total), {}});
        before += rows[pane];
      }
      cells.back().members.push_back(i);
    }
  }
  return cells;
}

std::vector<Indices> members_without(const std::vector<Cell>& cells, int fold, std::size_t states) {
  std::vector<Indices> members(states);
  for (const Cell& cell : cells) {
    if (cell.fold != fold) std::ranges::copy(cell.members, std::back_inserter(members[cell.state]));
  }
  return members;
}

}  // namespace

DriftModel::DriftModel(const Training& training, const SensorConfig& config, const DriftConfig& drift) {
  const Clusters& clusters = training.clusters;
  const Index states = std::ssize(training.states);
  const Index tags = clusters.mean.cols();
  Table medians(states, tags);
  for (Index s = 0; s < states; ++s) medians.row(s) = median_of(clusters, training.states[s]);
  factors = FactorModel(training, training.states, medians, drift.factors);

  // A model fits its own rows too well, so every limit comes from rows that the model has not seen.
  const std::vector<Cell> cells = cells_of(training);
  std::vector<FactorModel> blind;
  blind.reserve(kFolds);
  for (int fold = 0; fold < kFolds; ++fold) {
    blind.emplace_back(training, members_without(cells, fold, states), medians, drift.factors);
  }

  Column distance(clusters.size());
  for (const auto& [state, pane, fold, members] : cells) {
    const Table means = clusters.mean(members, Eigen::all);
    distance(members) = blind[fold].distance(blind[fold].locate(means, training.stale[pane]).from(state));
  }
  gates.resize(states);
  for (Index s = 0; s < states; ++s) {
    const Indices& members = training.states[s];
    gates[s] = drift.outside * std::max(1.0, weighted_quantile(distance(members), clusters.count(members)));
  }

  std::vector held_out(states, std::vector(training.panes(), Evidence(tags)));
  Indices outside;
  for (const auto& [state, pane, fold, members] : cells) {
    Indices inside;
    for (const Index i : members) (distance[i] <= gates[state] ? inside : outside).push_back(i);
    const Clusters kept = clusters.pick(inside);
    const Mask& stale = training.stale[pane];
    held_out[state][pane] =
        Evidence(blind[fold], kept, blind[fold].locate(kept.mean, stale).from(state), stale, config.hop);
  }
  limits = calibrate(held_out, config.panes, drift.false_alarm_rate);
  usual_window_rows = Presence(training.rows_per_window(training.everything(), config.panes)).usual;
  novel_share =
      std::clamp(2 * training.rows_per_window(outside, config.panes).maxCoeff() / usual_window_rows, 0.1, 0.9);
}

PaneEvidence DriftModel::examine(const Pane& pane, std::int64_t hop) const {
  const Clusters& clusters = pane.clusters;
  const Index tags = pane.stale.size();
  const Positions positions = factors.locate(clusters.mean, pane.stale);
  Table distance(clusters.size(), states());
  for (Index s = 0; s < states(); ++s) distance.col(s) = factors.distance(positions.from(s));

  PaneEvidence evidence{
      .rows = pane.rows(), .away = Row::Zero(tags), .offset = Row::Zero(tags), .flat_moved = pane.flat_moved};
  std::vector<Indices> inside(states());
  for (Index i = 0; i < clusters.size(); ++i) {
    Index nearest = 0;
    if (const double least = distance.row(i).minCoeff(&nearest); least <= gates[nearest]) {
      inside[nearest].push_back(i);
      continue;
    }
    const Row offset = pane.stale.select(0, clusters.mean.row(i) - factors.centres().row(nearest));
    evidence.outside += clusters.count[i];
    evidence.away += clusters.count[i] * (offset.abs() / factors.sd()).min(kFarthest);
    evidence.offset += clusters.count[i] * offset;
  }
  for (Index s = 0; s < states(); ++s) {
    const Positions members{positions.clusters.pick(inside[s]), positions.centres};
    evidence.states.emplace_back(factors, clusters.pick(inside[s]), members.from(s), pane.stale, hop);
  }
  return evidence;
}

PaneEvidence& PaneEvidence::operator+=(const PaneEvidence& other) {
  for (std::size_t s = 0; s < states.size(); ++s) states[s] += other.states[s];
  rows += other.rows;
  outside += other.outside;
  away += other.away;
  offset += other.offset;
  flat_moved += other.flat_moved;
  return *this;
}

}  // namespace millwatch::sensors::drift
