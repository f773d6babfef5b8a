#include "pipeline/sensors/birch/cpu_steps.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

namespace millwatch::sensors::birch {

void CpuSteps::begin_batch(std::span<const float> rows) {
  rows_ = {rows.data(), tags_};
  pending_.resize(rows.size() / tags_);
  std::iota(pending_.begin(), pending_.end(), 0);
  row_links_.resize(pending_.size());
  next_row_.resize(pending_.size());
  index_.clear();
}

int CpuSteps::absorb(const Tally& tally, int /*pending*/) {
  index_.update(pool_.points(), tally.nodes);
  index_.link_rows(rows_, pending_, pool_.points(), row_links_);
  // A row's pair weight is under 1, so its gap is its cost.
  const auto fits = [&](int id) { return row_links_[id].cost <= tally.threshold; };

  // Node by node, so that each is fetched from memory once.
  first_row_of_node_.assign(tally.nodes, -1);
  for (const int id : std::views::reverse(pending_)) {
    if (fits(id)) next_row_[id] = std::exchange(first_row_of_node_[row_links_[id].partner], id);
  }
  for (int node = 0; node < tally.nodes; ++node) {
    for (int id = first_row_of_node_[node]; id >= 0; id = next_row_[id]) pool_.absorb(node, row(id));
  }
  return static_cast<int>(std::erase_if(pending_, fits));
}

void CpuSteps::seed(const Tally& /*tally*/, int pending, int seeds) {
  for (int pick = 0; pick < seeds; ++pick) {
    pool_.append(row(std::exchange(pending_[evenly_spaced(pick, seeds, pending)], -1)));
  }
  std::erase(pending_, -1);
}

double CpuSteps::rebuild(const Tally& tally) {
  link_to_heavier_nodes();
  const auto& squares = pool_.nodes().squares;
  const double squares_per_row = std::reduce(squares.begin(), squares.end()) / tally.rows;
  const double threshold = raised_threshold(tally.threshold, median_gap(), squares_per_row);
  keep_cheapest_links(threshold, merges_per_rebuild(tally.nodes));

  // Lightest first, so that a chain has gathered its tail by the time it moves on.
  for (const int node : std::views::reverse(heaviest_first_)) {
    if (node_links_[node].partner >= 0) pool_.merge(node_links_[node].partner, node);
  }
  pool_.remove_empty();
  index_.clear();
  return threshold;
}

void CpuSteps::link_to_heavier_nodes() {
  const auto& count = pool_.nodes().count;
  heaviest_first_.resize(count.size());
  std::iota(heaviest_first_.begin(), heaviest_first_.end(), 0);
  std::ranges::sort(heaviest_first_, {}, [&](int node) { return std::pair(-count[node], node); });

  node_links_.resize(count.size());
  index_.update(pool_.points(), pool_.size());
  index_.link_nodes(pool_.points(), heaviest_first_, node_links_);

  linked_.clear();
  gaps_.resize(count.size());
  for (const int node : heaviest_first_) {
    const auto [partner, cost] = node_links_[node];
    if (partner < 0) continue;
    linked_.push_back(node);
    gaps_[node] = gap_of<double>(cost, pair_weight(count[node], count[partner]));
  }
}

double CpuSteps::median_gap() {
  const auto middle = linked_.begin() + linked_.size() / 2;
  std::ranges::nth_element(linked_, middle, {}, [&](int node) { return gaps_[node]; });
  return gaps_[*middle];
}

void CpuSteps::keep_cheapest_links(double threshold, int count) {
  std::ranges::nth_element(linked_, linked_.begin() + count, {},
                           [&](int node) { return std::tuple(gaps_[node] > threshold, node_links_[node].cost, node); });
  for (const int node : std::span(linked_).subspan(count)) node_links_[node].partner = -1;
}

}  // namespace millwatch::sensors::birch
