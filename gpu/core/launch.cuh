#pragma once

#include <algorithm>
#include <bit>

#include "gpu/core/stream.hpp"

namespace millwatch::gpu {

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

__host__ __device__ constexpr int divide_up(int value, int step) { return (value + step - 1) / step; }
__host__ __device__ constexpr int round_up(int value, int step) { return divide_up(value, step) * step; }

struct Grid {
  dim3 blocks;
  int threads = kBlock;
  std::size_t shared_bytes = 0;
};

/// At least that many threads, numbered by thread_index().
inline Grid threads(int count) { return {dim3(divide_up(count, kBlock))}; }
inline Grid blocks(int count) { return {dim3(count)}; }

__device__ inline int thread_index() { return blockIdx.x * kBlock + threadIdx.x; }

template <class... Parameters, class... Arguments>
void launch(const Stream& stream, Grid grid, void (*kernel)(Parameters...), const Arguments&... arguments) {
  if (grid.blocks.x == 0) return;  // an empty grid is a launch error
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, stream.get()>>>(arguments...);
  check(cudaGetLastError(), "launch a kernel");
}

/// Up to a warp of neighbouring threads that work on one item, such as a row.
class Team {
 public:
  /// Leaves each thread about four of the item's `values`, so that several loads are in flight.
  static Team for_values(int values) { return Team(std::bit_width(std::clamp<unsigned>(values / 4, 1, kWarp)) - 1); }

  Grid grid(int items) const { return threads(items << log_size_); }

  __device__ int size() const { return 1 << log_size_; }
  __device__ int item() const { return thread_index() >> log_size_; }
  __device__ int lane() const { return threadIdx.x & (size() - 1); }

  /// Every member gets the same result, and the order of the steps is fixed.
  template <class T, class Combine>
  __device__ T reduce(T value, Combine combine) const {
    const unsigned members = (~0U >> (kWarp - size())) << (threadIdx.x % kWarp - lane());
    for (int step = size() / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(members, value, step));
    return value;
  }

  template <class T>
  __device__ T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

 private:
  explicit Team(int log_size) : log_size_(log_size) {}

  int log_size_;
};

/// Combines the values of a whole warp.
template <class T, class Combine>
__device__ T warp_reduce(T value, Combine combine) {
  for (int step = kWarp / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

}  // namespace millwatch::gpu
