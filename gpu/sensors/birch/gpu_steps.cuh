#pragma once

#include <array>

#include "gpu/sensors/birch/node_pool.cuh"
#include "gpu/sensors/birch/rebuild.cuh"
#include "gpu/sensors/birch/search.cuh"

namespace millwatch::gpu::birch {

/// The steps of place_batch() on the GPU. The host hears one number from each absorb and each rebuild, and nothing
/// else leaves the device. Only the pool carries over from one batch to the next.
class GpuSteps {
 public:
  GpuSteps(const Stream& stream, const Capacity& capacity);

  NodePool& pool() { return pool_; }

  void begin_batch(const Tally& tally, const Points& rows);

  int absorb(const Tally& tally, int pending);
  double rebuild(const Tally& tally) { return rebuilder_.rebuild(pool_, search_, tally); }
  void seed(const Tally& tally, int pending, int seeds);

 private:
  const Stream& stream_;
  NodePool pool_;
  Search search_;
  Rebuilder rebuilder_;
  Grouping by_node_;

  Points pending_;
  /// Seeding may read the list that the last seeding wrote, so it alternates between two.
  std::array<DeviceBuffer<int>, 2> unseeded_;
};

}  // namespace millwatch::gpu::birch
