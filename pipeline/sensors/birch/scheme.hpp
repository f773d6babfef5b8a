#pragma once

// What makes the method the same on every back end (docs/birch.md): the formulas, the batch schedule and the order of
// the steps. A back end supplies only the steps.

#include <algorithm>
#include <cstdint>

#include "pipeline/core/portable.hpp"
#include "pipeline/sensors/birch.hpp"

namespace millwatch::sensors::birch {

/// Ward's weight. Times the squared distance of two nodes it gives their cost: what merging adds to the squares.
template <class Real>
MILLWATCH_PORTABLE Real pair_weight(Real count_a, Real count_b) {
  return count_a * count_b / (count_a + count_b);
}

/// What the threshold limits: the cost with its weight capped at 1, so that heavy nodes may merge if they are close.
template <class Real>
MILLWATCH_PORTABLE Real gap_of(Real cost, Real weight) {
  return weight > 1 ? cost / weight : cost;
}

/// Half of all links lie within the median gap, so a rebuild always finds enough of them to merge.
MILLWATCH_PORTABLE inline double raised_threshold(double threshold, double median_gap, double squares_per_row) {
  const double wanted = 2 * median_gap > 3 * squares_per_row ? 2 * median_gap : 3 * squares_per_row;
  return wanted > threshold ? wanted : threshold;
}

/// A rebuild frees 15% of the pool.
inline int merges_per_rebuild(int budget) { return budget * 15 / 100; }

/// The position of pick number `pick`, when `picks` are spread evenly over `total` positions.
MILLWATCH_PORTABLE inline int evenly_spaced(int pick, int picks, int total) {
  return static_cast<int>((2 * std::int64_t{pick} + 1) * total / (2 * std::int64_t{picks}));
}

/// The length of the batch that follows `rows_held` rows. Nodes stand still while a batch is searched, so batches
/// grow only as the summary settles.
inline int batch_rows(std::int64_t rows_held, int budget, int longest) {
  constexpr std::int64_t kShortest = 512;
  const std::int64_t wanted = std::max(rows_held == 0 ? budget : rows_held / 2, kShortest);
  return static_cast<int>(std::min<std::int64_t>(wanted, longest));
}

/// Where a summary stands.
struct Tally {
  std::int64_t rows = 0;
  int nodes = 0;
  double threshold = 0;
};

inline Tally tally_of(const BirchState& state) {
  Tally tally{.nodes = static_cast<int>(state.nodes.count.size()), .threshold = state.threshold};
  for (const double count : state.nodes.count) tally.rows += static_cast<std::int64_t>(count);
  return tally;
}

/// Places every row of a batch in a node. `steps` holds the nodes and the `pending` rows, and offers:
///   int absorb(tally, pending)        each row joins its cheapest node if within the threshold; returns how many did
///   double rebuild(tally)             merges away merges_per_rebuild() nodes; returns the raised threshold
///   void seed(tally, pending, seeds)  that many evenly spaced rows become nodes
template <class Steps>
void place_batch(Steps& steps, Tally& tally, int budget, int pending) {
  while (pending > 0) {
    // Until the pool first overflows, each row keeps a node of its own.
    if (tally.rows > tally.nodes) {
      const int absorbed = steps.absorb(tally, pending);
      tally.rows += absorbed;
      pending -= absorbed;
      if (pending == 0) return;
    }
    if (tally.nodes == budget) {
      tally.threshold = steps.rebuild(tally);
      tally.nodes -= merges_per_rebuild(budget);
    }
    const int seeds = std::min(pending, budget - tally.nodes);
    steps.seed(tally, pending, seeds);
    tally.nodes += seeds;
    tally.rows += seeds;
    pending -= seeds;
  }
}

}  // namespace millwatch::sensors::birch
