#pragma once

#include <span>
#include <vector>

#include "pipeline/sensors/birch/simd.hpp"

namespace millwatch::sensors::birch {

/// A tree of two levels over the CPU's nodes. Evenly spaced nodes head groups, and a point is compared with the group
/// of its nearest head only. A small pool is one group.
class NodeIndex {
 public:
  /// Forgets the groups. Needed whenever nodes are renumbered.
  void clear() { indexed_ = 0; }
  /// Takes in the nodes that are new since the last call, after choosing heads if there are none.
  void update(const Points& nodes, int count);

  /// Sets links[r] to the cheapest node, for each r in `row_ids`.
  void link_rows(const Points& rows, std::span<const int> row_ids, const Points& nodes, std::span<Link> links);
  /// Links each node to its cheapest partner among those before it in `order`, or to -1.
  void link_nodes(const Points& nodes, std::span<const int> order, std::span<Link> links);

 private:
  using Lists = std::vector<std::vector<int>>;

  void choose_heads(const Points& nodes, int count);
  void route(const Points& points, std::span<const int> ids, std::span<Link> heads);

  int indexed_ = 0;
  std::vector<int> head_ids_;
  std::vector<float> head_values_;  // copies, so that groups keep their borders while nodes move
  std::vector<Link> head_of_node_;
  Lists members_;

  Lists visitors_;
  std::vector<int> new_ids_;
  std::vector<float> scratch_;
};

}  // namespace millwatch::sensors::birch
