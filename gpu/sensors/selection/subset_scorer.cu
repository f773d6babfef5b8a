#include "gpu/core/buffers.hpp"
#include "gpu/sensors/kernels.hpp"
#include "gpu/sensors/selection/fits.cuh"

namespace millwatch::gpu {
namespace selection {
namespace {

using sensors::SubsetTrial;

constexpr int kRowsPerThread = 4;
constexpr int kThreads = SubsetTrial::kRowBlock / kRowsPerThread;
static_assert(kThreads == sensors::kMostSelectionTags);
/// Bounds the memory, at 200 MB for the largest subsets.
constexpr std::size_t kLargestBatch = 1024;
/// A block takes several in turn, which pays for fetching its weights.
constexpr int kRowBlocksEach = 2;
constexpr int kMostGridRows = 65535;
constexpr std::size_t kMostStagedBytes = 44 << 10;

struct TestRows {
  const float* columns;
  const std::int64_t* costs;
  int rows;
};

/// Each over its limit.
struct Ratios {
  float t2[kRowsPerThread] = {};
  float q[kRowsPerThread] = {};
};

/// `components` counts from the first of these axes.
template <int kAxes>
__device__ void add_axes(const float* __restrict__ values, int rows, const int* tags, int size,
                         const float* __restrict__ weights, int components, Ratios& ratios) {
  const int padded = round_up(size, kAxisGroup);
  float sums[kAxes][kRowsPerThread] = {};
#pragma unroll 4
  for (int j = 0; j < size; ++j) {
    const float4 x = *reinterpret_cast<const float4*>(values + tags[j] * rows);
    for (int a = 0; a < kAxes; a += 4) {
      const float4 four = *reinterpret_cast<const float4*>(weights + j * padded + a);
      const float weight[] = {four.x, four.y, four.z, four.w};
      for (int i = 0; i < 4; ++i) {
        float* sum = sums[a + i];
        sum[0] = fmaf(x.x, weight[i], sum[0]);
        sum[1] = fmaf(x.y, weight[i], sum[1]);
        sum[2] = fmaf(x.z, weight[i], sum[2]);
        sum[3] = fmaf(x.w, weight[i], sum[3]);
      }
    }
  }
  for (int a = 0; a < kAxes; ++a) {
    for (int r = 0; r < kRowsPerThread; ++r) {
      if (a < components) {
        ratios.t2[r] = fmaf(sums[a][r], sums[a][r], ratios.t2[r]);
      } else {
        ratios.q[r] = fmaf(sums[a][r], sums[a][r], ratios.q[r]);
      }
    }
  }
}

/// Blocks that run together have the same rows and other subsets, so the rows come from the L1 cache.
template <bool kStaged>
__global__ __launch_bounds__(kThreads) void score_kernel(TestRows test, Batch batch, unsigned long long* totals) {
  extern __shared__ float4 staged[];
  __shared__ int tags[kThreads];
  const Job job = batch.jobs[blockIdx.x];
  const int components = batch.components[blockIdx.x];
  const float* weights = batch.weights + job.weights;
  if constexpr (kStaged) {
    for (int i = threadIdx.x; i < weight_count(job.size) / 4; i += kThreads)
      staged[i] = reinterpret_cast<const float4*>(weights)[i];
    weights = reinterpret_cast<const float*>(staged);
  }
  list_tags(job.subset, tags);
  __syncthreads();

  long long total = 0;
  for (int row = blockIdx.y * SubsetTrial::kRowBlock + threadIdx.x * kRowsPerThread; row < test.rows;
       row += gridDim.y * SubsetTrial::kRowBlock) {
    Ratios ratios;
    int axis = 0;
    for (; axis + kAxisGroup < job.size; axis += 2 * kAxisGroup) {
      add_axes<2 * kAxisGroup>(test.columns + row, test.rows, tags, job.size, weights + axis, components - axis,
                               ratios);
    }
    if (axis < job.size) {
      add_axes<kAxisGroup>(test.columns + row, test.rows, tags, job.size, weights + axis, components - axis, ratios);
    }
    for (int r = 0; r < kRowsPerThread; ++r) total += fmaxf(ratios.t2[r], ratios.q[r]) > 1 ? test.costs[row + r] : 0;
  }
  total = warp_reduce(total, [](long long a, long long b) { return a + b; });
  if (threadIdx.x % kWarp == 0) atomicAdd(totals + blockIdx.x, total);
}

class GpuSubsetScorer final : public sensors::SubsetScorer {
 public:
  explicit GpuSubsetScorer(const Stream& stream) : stream_(stream) {}

  void load(const SubsetTrial& trial) override {
    fitting_ = {correlation_.upload(trial.correlation), trial.tags, trial.variance, t2_limits_.upload(trial.t2_limits)};
    test_ = {columns_.upload(trial.columns), costs_.upload(trial.costs), trial.rows()};
    stream_.wait();
  }

  std::vector<std::int64_t> score(std::span<const sensors::Subset> subsets) override {
    std::vector<std::int64_t> costs(subsets.size());
    for (std::size_t first = 0; first < subsets.size(); first += kLargestBatch) {
      const Batch batch = plan(subsets.subspan(first, std::min(kLargestBatch, subsets.size() - first)));
      std::int64_t* totals = totals_.zeros(batch.count);
      fit_subsets(stream_, fitting_, batch);
      const dim3 blocks(batch.count,
                        std::min(divide_up(test_.rows / SubsetTrial::kRowBlock, kRowBlocksEach), kMostGridRows));
      const std::size_t bytes = weight_count(batch.largest) * sizeof(float);
      const bool staged = bytes <= kMostStagedBytes;
      launch(stream_, {blocks, kThreads, staged ? bytes : 0}, staged ? score_kernel<true> : score_kernel<false>, test_,
             batch, reinterpret_cast<unsigned long long*>(totals));
      stream_.copy(totals, batch.count, &costs[first]);
      stream_.wait();
    }
    return costs;
  }

 private:
  Batch plan(std::span<const sensors::Subset> subsets) {
    const std::span<Job> jobs = planned_.take(subsets.size());
    int weights = 0;
    int matrices = 0;
    int largest = 0;
    int largest_shared = 0;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const int size = subsets[i].size();
      jobs[i] = {subsets[i], size, weights, matrices};
      weights += weight_count(size);
      largest = std::max(largest, size);
      if (size > kLargestShared) {
        matrices += matrix_size(size);
      } else {
        largest_shared = std::max(largest_shared, size);
      }
    }
    return {jobs_.upload(jobs),     static_cast<int>(jobs.size()), largest, largest_shared, matrices_.take(matrices),
            weights_.take(weights), components_.take(jobs.size())};
  }

  const Stream& stream_;
  Scratch<double> correlation_{stream_};
  Scratch<double> t2_limits_{stream_};
  Scratch<float> columns_{stream_};
  Scratch<std::int64_t> costs_{stream_};
  Fitting fitting_{};
  TestRows test_{};

  PinnedScratch<Job> planned_;
  Scratch<Job> jobs_{stream_};
  Scratch<double> matrices_{stream_};
  Scratch<float> weights_{stream_};
  Scratch<int> components_{stream_};
  Scratch<std::int64_t> totals_{stream_};
};

}  // namespace
}  // namespace selection

std::unique_ptr<sensors::SubsetScorer> gpu_subset_scorer(const Stream& stream) {
  return std::make_unique<selection::GpuSubsetScorer>(stream);
}

}  // namespace millwatch::gpu
