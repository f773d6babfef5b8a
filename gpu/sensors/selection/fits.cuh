#pragma once

#include "gpu/core/launch.cuh"
#include "pipeline/sensors/selection/subset_scorer.hpp"

namespace millwatch::gpu::selection {

/// Axes come in whole groups of this many. Those that fill up the last are 0.
inline constexpr int kAxisGroup = 8;
/// A larger subset's matrix does not fit in shared memory.
inline constexpr int kLargestShared = 64;

/// One subset's share of a batch.
struct Job {
  sensors::Subset subset;
  int size;
  /// Of its weights, as SubsetPca has them: a row of round_up(size, kAxisGroup) for each tag.
  int weights;
  /// Of its matrix, if that is in global memory.
  int matrix;
};

/// Neighbouring columns start half of the shared memory's banks apart, since two teams read them at once.
__host__ __device__ inline int column_stride(int size) { return round_up(size + 8, 16) - 8; }
__host__ __device__ inline int matrix_size(int size) { return size * column_stride(size); }

__host__ __device__ inline int weight_count(int size) { return size * round_up(size, kAxisGroup); }

struct Batch {
  const Job* jobs;
  int count;
  /// The size of its largest subset, and of the largest whose matrix fits in shared memory.
  int largest;
  int largest_shared;
  double* matrices;
  float* weights;
  int* components;
};

struct Fitting {
  const double* correlation;
  int tags;
  double variance;
  const double* t2_limits;
};

/// Enqueues each job's PCA, which sets its weights and components.
void fit_subsets(const Stream& stream, const Fitting& fitting, const Batch& batch);

/// Writes the subset's tags, in their order. It takes at least a thread for each tag, and then a barrier.
__device__ inline void list_tags(const sensors::Subset& subset, int* tags) {
  const int tag = threadIdx.x;
  const std::uint64_t word = tag < 64 ? subset.words[0] : subset.words[1];
  if (((word >> (tag % 64)) & 1) == 0) return;
  tags[__popcll(word & ((std::uint64_t{1} << (tag % 64)) - 1)) + (tag < 64 ? 0 : __popcll(subset.words[0]))] = tag;
}

}  // namespace millwatch::gpu::selection
