#pragma once

#include "gpu/core/launch.cuh"
#include "pipeline/sensors/birch/scheme.hpp"

namespace millwatch::gpu::birch {

using namespace sensors::birch;

/// The most that the buffers must hold.
struct Capacity {
  int tags;
  int nodes;
  int batch_rows;
};

/// A list of rows or of node means on the device.
struct Points {
  const float* values = nullptr;
  int tags = 0;
  int size = 0;
  /// The number of the point at each position of the list. Null lists them all in order.
  const int* ids = nullptr;
  /// The rows behind each point, by its number. Null counts each point as one row.
  const double* counts = nullptr;

  __device__ int id(int position) const { return ids != nullptr ? ids[position] : position; }
  __device__ const float* point(int position) const { return values + id(position) * tags; }
  __device__ float count(int position) const { return counts != nullptr ? counts[id(position)] : 1; }
};

/// By subtraction in fp32: the tensor cores only propose partners, and this decides.
__device__ inline float squared_distance(Team team, const float* a, const float* b, int tags) {
  float sum = 0;
#pragma unroll 4
  for (int tag = team.lane(); tag < tags; tag += team.size()) {
    const float difference = a[tag] - b[tag];
    sum += difference * difference;
  }
  return team.sum(sum);
}

}  // namespace millwatch::gpu::birch
