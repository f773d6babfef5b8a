#pragma once

#include <cub/block/block_reduce.cuh>

#include "gpu/acoustic/signal.cuh"

// For a block that works on one trace.
namespace millwatch::gpu {

/// Every thread gets the result, and sees what the others wrote before.
template <class T, class Combine>
__device__ T block_reduce(T value, Combine combine) {
  using Reduce = cub::BlockReduce<T, kBlock>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ cub::Uninitialized<T> result;
  value = Reduce(storage).Reduce(value, combine);
  if (threadIdx.x == 0) result.Alias() = value;
  __syncthreads();
  value = result.Alias();
  __syncthreads();
  return value;
}

template <class T>
__device__ T block_sum(T value) {
  return block_reduce(value, [](const T& a, const T& b) { return a + b; });
}

/// Gives `use` each index and what `load` gives for it. All loads of a batch are under way before the first is waited
/// for, which the compiler does not arrange in a loop that stores or branches.
template <class Load, class Use>
__device__ void in_batches(int from, int to, int step, Load load, Use use) {
  constexpr int kBatch = 8;
  for (; from + (kBatch - 1) * step < to; from += kBatch * step) {
    decltype(load(0)) values[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) values[i] = load(from + i * step);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) use(from + i * step, values[i]);
  }
  for (; from < to; from += step) use(from, load(from));
}

/// Of one thread's values, whose indices rise.
struct OwnPeak {
  float value = 0;
  int index = 0;

  __device__ void raise(float other, int at) {
    index = other > value ? at : index;
    value = fmaxf(value, other);
  }
  __device__ Peak shared() const {
    Peak peak;
    peak.raise(value, index);
    return peak;
  }
};

}  // namespace millwatch::gpu
