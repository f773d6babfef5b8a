#include "pipeline/sensors/birch/node_index.hpp"

#include <cmath>
#include <numeric>

#include "pipeline/sensors/birch/scheme.hpp"

namespace millwatch::sensors::birch {
namespace {

/// The root of the number of nodes would be fastest, but each border hides some true neighbours.
int groups_for(int nodes) {
  constexpr int kLargestFlatPool = 255;
  return nodes <= kLargestFlatPool ? 1 : static_cast<int>(0.75 * std::sqrt(nodes));
}

void empty_lists(std::vector<std::vector<int>>& lists, std::size_t count) {
  lists.resize(count);
  for (auto& list : lists) list.clear();
}

}  // namespace

void NodeIndex::update(const Points& nodes, int count) {
  if (indexed_ == 0) choose_heads(nodes, count);
  new_ids_.resize(count - indexed_);
  std::iota(new_ids_.begin(), new_ids_.end(), indexed_);
  head_of_node_.resize(count);
  route(nodes, new_ids_, head_of_node_);
  if (indexed_ == 0) {
    // No group may be empty, even if two heads are the same point.
    for (const int head : head_ids_) head_of_node_[evenly_spaced(head, head_ids_.size(), count)].partner = head;
  }
  for (const int node : new_ids_) members_[head_of_node_[node].partner].push_back(node);
  indexed_ = count;
}

void NodeIndex::link_rows(const Points& rows, std::span<const int> row_ids, const Points& nodes,
                          std::span<Link> links) {
  route(rows, row_ids, links);
  empty_lists(visitors_, members_.size());
  for (const int row : row_ids) visitors_[links[row].partner].push_back(row);
  for (const int head : head_ids_) {
    find_cheapest(rows, visitors_[head], nodes, members_[head], Among::kAll, links, scratch_);
  }
}

void NodeIndex::link_nodes(const Points& nodes, std::span<const int> order, std::span<Link> links) {
  empty_lists(visitors_, members_.size());
  for (const int node : order) visitors_[head_of_node_[node].partner].push_back(node);
  for (const auto& group : visitors_) find_cheapest(nodes, group, nodes, group, Among::kEarlier, links, scratch_);
}

void NodeIndex::choose_heads(const Points& nodes, int count) {
  const int groups = groups_for(count);
  head_ids_.resize(groups);
  std::iota(head_ids_.begin(), head_ids_.end(), 0);
  head_values_.clear();
  for (const int head : head_ids_) {
    const float* point = nodes.values + evenly_spaced(head, groups, count) * nodes.tags;
    head_values_.insert(head_values_.end(), point, point + nodes.tags);
  }
  empty_lists(members_, groups);
}

void NodeIndex::route(const Points& points, std::span<const int> ids, std::span<Link> heads) {
  if (head_ids_.size() == 1) {
    for (const int id : ids) heads[id].partner = 0;
    return;
  }
  find_cheapest(points, ids, {head_values_.data(), points.tags}, head_ids_, Among::kAll, heads, scratch_);
}

}  // namespace millwatch::sensors::birch
