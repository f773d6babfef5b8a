#pragma once

#include <span>
#include <vector>

#include "pipeline/sensors/birch/node_index.hpp"
#include "pipeline/sensors/birch/node_pool.hpp"
#include "pipeline/sensors/birch/scheme.hpp"

namespace millwatch::sensors::birch {

/// The steps of place_batch() on the CPU. Only the pool carries over from one batch to the next.
class CpuSteps {
 public:
  explicit CpuSteps(const BirchShape& shape) : tags_(shape.tags), pool_(shape) {}

  NodePool& pool() { return pool_; }

  /// The rows must stay in place until they are all in nodes.
  void begin_batch(std::span<const float> rows);

  int absorb(const Tally& tally, int pending);
  double rebuild(const Tally& tally);
  void seed(const Tally& tally, int pending, int seeds);

 private:
  const float* row(int id) const { return rows_.values + id * tags_; }
  void link_to_heavier_nodes();
  double median_gap();
  void keep_cheapest_links(double threshold, int count);

  int tags_;
  NodePool pool_;
  NodeIndex index_;

  Points rows_;
  std::vector<int> pending_;
  std::vector<Link> row_links_;
  std::vector<int> first_row_of_node_;
  std::vector<int> next_row_;

  std::vector<int> heaviest_first_;
  std::vector<int> linked_;
  std::vector<Link> node_links_;
  std::vector<double> gaps_;
};

}  // namespace millwatch::sensors::birch
