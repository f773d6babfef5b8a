#include "pipeline/sensors/faults/state_groups.hpp"

#include <algorithm>

#include "pipeline/sensors/baseline/states.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Two states are one if the plant passes between them in this share of the rarer one's rows: a stay of 20 rows.
constexpr double kFlipShare = 0.1;
constexpr double kLeastFlips = 6;

}  // namespace

Indices clusters_of(const Indices& group, const Training& training) {
  Indices clusters;
  for (const Index state : group) std::ranges::copy(training.states[state], std::back_inserter(clusters));
  std::ranges::sort(clusters);
  return clusters;
}

Table centres_of(const std::vector<Indices>& groups, const Training& training) {
  Table centres(std::ssize(groups), training.clusters.mean.cols());
  for (Index g = 0; g < centres.rows(); ++g)
    centres.row(g) = median_of(training.clusters, clusters_of(groups[g], training));
  return centres;
}

Table distances_to(const Table& centres, const Samples& rows) {
  const Samples narrow = centres.cast<float>();
  Table distances(centres.rows(), rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index c = 0; c < centres.rows(); ++c) {
      distances(c, i) = rows.row(i).isNaN().select(0, rows.row(i) - narrow.row(c)).square().sum();
    }
  }
  return distances;
}

std::vector<Indices> group_states(const RowSample& sample, const Training& training) {
  const Index states = std::ssize(training.states);
  std::vector<Indices> groups(states);
  for (Index s = 0; s < states; ++s) groups[s] = {s};
  const Table centres = centres_of(groups, training);
  const Table before = distances_to(centres, sample.before);
  const Table after = distances_to(centres, sample.values);
  Table moves = Table::Zero(states, states);
  for (Index i = 0, from = 0, to = 0; i < after.cols(); ++i) {
    before.col(i).minCoeff(&from);
    after.col(i).minCoeff(&to);
    ++moves(from, to);
  }

  const auto holding = [&](Index state) {
    return std::ranges::find_if(groups, [&](const Indices& group) { return std::ranges::count(group, state) > 0; });
  };
  for (Index a = 0; a < states; ++a) {
    for (Index b = a + 1; b < states; ++b) {
      const double rarer = std::min(moves.col(a).sum(), moves.col(b).sum());
      if (moves(a, b) + moves(b, a) < std::max(kFlipShare * rarer, kLeastFlips) || holding(a) == holding(b)) continue;
      const auto first = std::min(holding(a), holding(b));
      const auto second = std::max(holding(a), holding(b));
      first->insert(first->end(), second->begin(), second->end());
      groups.erase(second);
    }
  }
  return groups;
}

}  // namespace millwatch::sensors::faults
