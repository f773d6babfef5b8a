#pragma once

#include <algorithm>
#include <vector>

#include "pipeline/sensors/birch.hpp"
#include "pipeline/sensors/birch/simd.hpp"

namespace millwatch::sensors::birch {

/// The CPU's nodes, numbered from 0 without holes.
class NodePool {
 public:
  explicit NodePool(const BirchShape& shape) : tags_(shape.tags) {
    const std::int64_t nodes = shape.max_rows > 0 ? std::min<std::int64_t>(shape.max_rows, shape.budget) : shape.budget;
    nodes_.count.reserve(nodes);
    nodes_.mean.reserve(nodes * tags_);
    nodes_.squares.reserve(nodes * tags_);
    points_.reserve(nodes * tags_);
  }

  int size() const { return static_cast<int>(nodes_.count.size()); }
  const MicroClusters& nodes() const { return nodes_; }
  Points points() const { return {points_.data(), tags_, nodes_.count.data()}; }

  void assign(const MicroClusters& nodes) {
    nodes_ = nodes;
    points_.assign(nodes.mean.begin(), nodes.mean.end());
  }

  void append(const float* row) {
    nodes_.count.push_back(1);
    nodes_.mean.insert(nodes_.mean.end(), row, row + tags_);
    nodes_.squares.resize(nodes_.mean.size());
    points_.insert(points_.end(), row, row + tags_);
  }

  void absorb(int node, const float* row) { add_row(view(node), row, tags_); }

  /// Leaves `other` empty, for remove_empty().
  void merge(int node, int other) {
    add_node(view(node), view(other), tags_);
    nodes_.count[other] = 0;
  }

  /// Fills the holes from the end, which moves the fewest nodes.
  void remove_empty() {
    for (int node = size() - 1; node >= 0; --node) {
      if (nodes_.count[node] > 0) continue;
      if (node < size() - 1) copy(view(size() - 1), view(node));
      truncate(size() - 1);
    }
  }

  void truncate(int nodes) {
    nodes_.count.resize(nodes);
    nodes_.mean.resize(nodes * tags_);
    nodes_.squares.resize(nodes * tags_);
    points_.resize(nodes * tags_);
  }

 private:
  NodeView view(int node) {
    const int start = node * tags_;
    return {&nodes_.count[node], &nodes_.mean[start], &nodes_.squares[start], &points_[start]};
  }

  void copy(const NodeView& from, const NodeView& to) const {
    *to.count = *from.count;
    std::copy_n(from.mean, tags_, to.mean);
    std::copy_n(from.squares, tags_, to.squares);
    std::copy_n(from.point, tags_, to.point);
  }

  int tags_;
  MicroClusters nodes_;
  std::vector<float> points_;
};

}  // namespace millwatch::sensors::birch
