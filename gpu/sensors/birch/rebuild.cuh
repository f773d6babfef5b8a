#pragma once

#include "gpu/sensors/birch/node_pool.cuh"
#include "gpu/sensors/birch/search.cuh"

namespace millwatch::gpu::birch {

/// Makes room in a full pool: raises the threshold, and merges nodes along the cheapest links within it.
class Rebuilder {
 public:
  Rebuilder(const Stream& stream, const Capacity& capacity);

  /// Returns the new threshold as soon as it is known; the merging may still be under way.
  double rebuild(NodePool& pool, Search& search, const Tally& tally);

 private:
  const Stream& stream_;
  DeviceBuffer<int> heaviest_first_;
  // By node number:
  DeviceBuffer<int> partners_;
  DeviceBuffer<float> costs_;
  DeviceBuffer<float> gaps_;
  DeviceBuffer<double> squares_;

  DeviceBuffer<double> threshold_;
  Mailbox<double> threshold_for_host_;
  Grouping by_root_;
};

}  // namespace millwatch::gpu::birch
