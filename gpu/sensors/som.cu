#include "gpu/core/buffers.hpp"
#include "gpu/core/launch.cuh"
#include "gpu/sensors/kernels.hpp"
#include "pipeline/sensors/map/som_steps.hpp"

namespace millwatch::gpu {
namespace {

using namespace sensors;
using namespace sensors::map;

/// A warp takes this many rows, and each of its lanes this many units at a time.
constexpr int kTile = 4;
constexpr int kMostThreads = 1024;
constexpr std::size_t kMostSharedBytes = 44 << 10;

struct Map {
  float* weights;
  int width;
  int height;
  int tags;

  __host__ __device__ int units() const { return width * height; }
};

struct Rows {
  const float* values;
  int count;
};

/// A distance and then its unit, so that the least is the best, with ties to the lowest.
using Key = unsigned long long;

__device__ Key key_of(float distance, int unit) { return Key{__float_as_uint(distance)} << 32 | unit; }
__device__ int unit_of(Key key) { return static_cast<int>(key & 0xffffffff); }
__device__ Key least_in_warp(Key key) {
  return warp_reduce(key, [](Key a, Key b) { return min(a, b); });
}

/// Calls `seen(row, distance, unit)` for the lane's share of the units, in rising order.
template <bool kGaps, class Seen>
__device__ void measure(const Map& map, const Rows& rows, int first, Seen seen) {
  const int units = map.units();
  const float* values[kTile];
  for (int r = 0; r < kTile; ++r)
    values[r] = rows.values + static_cast<std::size_t>(min(first + r, rows.count - 1)) * map.tags;
  for (int unit = threadIdx.x % kWarp; unit < units; unit += kTile * kWarp) {
    float distances[kTile][kTile] = {};
    for (int j = 0; j < map.tags; ++j) {
      float weights[kTile];
      for (int u = 0; u < kTile; ++u) weights[u] = __ldg(map.weights + j * units + min(unit + u * kWarp, units - 1));
      for (int r = 0; r < kTile; ++r) {
        const float value = __ldg(values[r] + j);
        if (kGaps && isnan(value)) continue;
        for (int u = 0; u < kTile; ++u) distances[r][u] += fabsf(value - weights[u]);
      }
    }
    for (int u = 0; u < kTile; ++u) {
      if (unit + u * kWarp >= units) break;
      for (int r = 0; r < kTile; ++r) seen(r, distances[r][u], unit + u * kWarp);
    }
  }
}

__global__ void place_kernel(Map map, Rows rows, Placing* out) {
  const int first = thread_index() / kWarp * kTile;
  if (first >= rows.count) return;
  Key best[kTile];
  Key second[kTile];
  for (int r = 0; r < kTile; ++r) best[r] = second[r] = ~Key{0};
  measure<true>(map, rows, first, [&](int r, float distance, int unit) {
    const Key key = key_of(distance, unit);
    second[r] = min(second[r], max(best[r], key));
    best[r] = min(best[r], key);
  });
  for (int r = 0; r < kTile; ++r) {
    const Key winner = least_in_warp(best[r]);
    const Key next = least_in_warp(best[r] == winner ? second[r] : best[r]);
    if (threadIdx.x % kWarp != 0 || first + r >= rows.count) continue;
    out[first + r] = {unit_of(winner), unit_of(next), __uint_as_float(static_cast<unsigned>(winner >> 32))};
  }
}

/// The sums are laid out as the weights are, with the count as one more tag.
__global__ void gather_kernel(Map map, Rows rows, std::int64_t* sums) {
  const int first = thread_index() / kWarp * kTile;
  if (first >= rows.count) return;
  float least[kTile];
  int best[kTile] = {};
  for (int r = 0; r < kTile; ++r) least[r] = HUGE_VALF;
  measure<false>(map, rows, first, [&](int r, float distance, int unit) {
    if (distance < least[r]) best[r] = unit;
    least[r] = fminf(least[r], distance);
  });
  for (int r = 0; r < kTile; ++r) {
    const int unit = unit_of(least_in_warp(key_of(least[r], best[r])));
    for (int j = threadIdx.x % kWarp; j <= map.tags && first + r < rows.count; j += kWarp) {
      const float value = j < map.tags ? rows.values[static_cast<std::size_t>(first + r) * map.tags + j] : 1;
      atomicAdd(reinterpret_cast<unsigned long long*>(sums + j * map.units() + unit), fixed_point(value));
    }
  }
}

__global__ void spread_across_kernel(Map map, const std::int64_t* sums, const SomEpoch* epoch, double* across) {
  const int i = thread_index();
  if (i >= (map.tags + 1) * map.units()) return;
  const int x = i % map.width;
  across[i] = spread(sums + i - x, 1, map.width, x, epoch->reach);
}

/// It clears the sums for the next epoch too.
__global__ void spread_down_kernel(Map map, const double* across, const SomEpoch* epoch, std::int64_t* sums) {
  const int i = thread_index();
  const int units = map.units();
  if (i >= (map.tags + 1) * units) return;
  sums[i] = 0;
  if (i >= map.tags * units) return;
  const auto down = [&](int tag) {
    return spread(across + tag * units + i % map.width, map.width, map.height, i % units / map.width, epoch->reach);
  };
  map.weights[i] = batch_weight(down(i / units), down(map.tags), map.weights[i]);
}

/// One block stays for the whole epoch, since each row needs the last one's result. A thread touches only its own
/// units, so a row takes one barrier.
__global__ __launch_bounds__(kMostThreads) void online_kernel(Map map, Rows rows, const SomEpoch* given,
                                                              bool in_shared) {
  extern __shared__ float shared_weights[];
  __shared__ SomEpoch epoch;
  __shared__ Key winners[2][kWarp];
  const int units = map.units();
  const int lane = threadIdx.x % kWarp;
  float* weights = in_shared ? shared_weights : map.weights;
  const auto for_own_weights = [&](auto work) {
    for (int unit = threadIdx.x; unit < units; unit += blockDim.x) {
      for (int j = 0; j < map.tags; ++j) work(j * units + unit);
    }
  };
  if (threadIdx.x == 0) epoch = *given;
  if (in_shared) for_own_weights([&](int i) { weights[i] = map.weights[i]; });

  const float* __restrict__ row = rows.values;
  for (int i = 0; i < rows.count; ++i, row += map.tags) {
    Key best = ~Key{0};
    for (int unit = threadIdx.x; unit < units; unit += blockDim.x) {
      float distance = 0;
      for (int j = 0; j < map.tags; ++j) distance += fabsf(__ldg(row + j) - weights[j * units + unit]);
      best = min(best, key_of(distance, unit));
    }
    best = least_in_warp(best);
    if (lane == 0) winners[i % 2][threadIdx.x / kWarp] = best;
    __syncthreads();
    const int winner = unit_of(least_in_warp(lane < blockDim.x / kWarp ? winners[i % 2][lane] : ~Key{0}));
    for (int unit = threadIdx.x; unit < units; unit += blockDim.x) {
      const float pull =
          online_pull(epoch, unit % map.width - winner % map.width, unit / map.width - winner / map.width);
      for (int j = 0; j < map.tags && pull > 0; ++j) {
        float& weight = weights[j * units + unit];
        weight = fmaf(pull, __ldg(row + j) - weight, weight);
      }
    }
  }
  if (in_shared) for_own_weights([&](int i) { map.weights[i] = weights[i]; });
}

class GpuSom final : public Som {
 public:
  explicit GpuSom(const Stream& stream) : stream_(stream) {}

  void load(const SomGrid& grid) override {
    map_ = {weights_.upload(grid.weights), grid.width, grid.height, grid.tags()};
  }

  std::vector<float> train_batch(std::span<const float> values, std::span<const SomEpoch> epochs) override {
    const Rows rows = upload(values);
    const SomEpoch* first = epochs_.upload(epochs);
    const int size = (map_.tags + 1) * map_.units();
    std::int64_t* sums = sums_.zeros(size);
    double* across = across_.take(size);
    for (const SomEpoch* epoch = first; epoch < first + epochs.size(); ++epoch) {
      launch(stream_, warps_for(rows), gather_kernel, map_, rows, sums);
      launch(stream_, threads(size), spread_across_kernel, map_, sums, epoch, across);
      launch(stream_, threads(size), spread_down_kernel, map_, across, epoch, sums);
    }
    return read();
  }

  std::vector<float> train_online(std::span<const float> values, std::span<const SomEpoch> epochs) override {
    const Rows rows = upload(values);
    const SomEpoch* first = epochs_.upload(epochs);
    const std::size_t bytes = sizeof(float) * map_.tags * map_.units();
    const bool in_shared = bytes <= kMostSharedBytes;
    const int block = round_up(divide_up(map_.units(), divide_up(map_.units(), kMostThreads)), kWarp);
    for (const SomEpoch* epoch = first; epoch < first + epochs.size(); ++epoch) {
      launch(stream_, {dim3(1), block, in_shared ? bytes : 0}, online_kernel, map_, rows, epoch, in_shared);
    }
    return read();
  }

  std::span<const Placing> place(std::span<const float> values) override {
    if (values.empty()) return {};
    const Rows rows = upload(values);
    const std::span<Placing> out = placings_.take(rows.count);
    launch(stream_, warps_for(rows), place_kernel, map_, rows, out.data());
    stream_.wait();
    return out;
  }

 private:
  static Grid warps_for(const Rows& rows) { return threads(divide_up(rows.count, kTile) * kWarp); }
  Rows upload(std::span<const float> values) {
    return {rows_.upload(values), static_cast<int>(values.size() / map_.tags)};
  }

  std::vector<float> read() const {
    std::vector<float> weights(static_cast<std::size_t>(map_.tags) * map_.units());
    stream_.copy(map_.weights, weights.size(), weights.data());
    stream_.wait();
    return weights;
  }

  const Stream& stream_;
  Map map_{};
  Scratch<float> weights_{stream_};
  Scratch<float> rows_{stream_};
  Scratch<SomEpoch> epochs_{stream_};
  Scratch<std::int64_t> sums_{stream_};
  Scratch<double> across_{stream_};
  PinnedScratch<Placing> placings_;
};

}  // namespace

std::unique_ptr<sensors::Som> gpu_som(const Stream& stream) { return std::make_unique<GpuSom>(stream); }

}  // namespace millwatch::gpu
