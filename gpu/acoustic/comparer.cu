#include "gpu/acoustic/kernels.hpp"
#include "gpu/core/buffers.hpp"
#include "gpu/core/launch.cuh"

namespace millwatch::gpu {
namespace {

using namespace acoustic;

/// So many points share each read of another.
constexpr int kPointsPerWarp = 4;

template <bool kRound>
__global__ void count_neighbours(const Point* points, int count, double circumference, double radius, int* counts) {
  const int first = thread_index() / kWarp * kPointsPerWarp;
  const int lane = threadIdx.x % kWarp;
  if (first >= count) return;
  Point own[kPointsPerWarp];
  int near[kPointsPerWarp] = {};
  for (int i = 0; i < kPointsPerWarp; ++i) own[i] = points[min(first + i, count - 1)];
#pragma unroll 4
  for (int j = lane; j < count; j += kWarp) {
    const double2 other = reinterpret_cast<const double2*>(points)[j];
    for (int i = 0; i < kPointsPerWarp; ++i) {
      double dx = fabs(own[i].x - other.x);
      if (kRound) dx = fmin(dx, circumference - dx);
      const double dy = own[i].y - other.y;
      near[i] += dx * dx + dy * dy < radius * radius ? 1 : 0;
    }
  }
  for (int i = 0; i < kPointsPerWarp; ++i) {
    const int all = warp_reduce(near[i], [](int a, int b) { return a + b; });
    if (lane == i && first + i < count) counts[first + i] = all - 1;
  }
}

/// A block for each row.
__global__ void measure_separations(const Point* points, int count, Surface surface, float* matrix) {
  const Point own = points[blockIdx.x];
  float* row = matrix + static_cast<std::size_t>(blockIdx.x) * count;
  for (int j = threadIdx.x; j < count; j += kBlock)
    row[j] = sqrtf(static_cast<float>(surface.squared_distance(own, points[j])));
}

/// A block compares so many spectra with as many, over so many bins at a time.
constexpr int kTile = 64;
constexpr int kDepth = 32;
constexpr int kPerThread = 4;
constexpr int kThreadsAcross = kTile / kPerThread;
/// The bins are shared out among so many blocks, since the tiles alone would not keep a large card busy.
constexpr int kShares = 8;

/// Rows and bins are padded with zeros to whole tiles. Each share fills the lower half of a matrix of its own.
__global__ void __launch_bounds__(kBlock) sum_differences(const float* spectra, int stride, float* shares) {
  if (blockIdx.x > blockIdx.y) return;
  // The padding puts the rows that a warp reads into different banks.
  __shared__ float4 tiles[2][kTile][kDepth / 4 + 1];
  const int column = threadIdx.x % kThreadsAcross;
  const int row = threadIdx.x / kThreadsAcross;
  float sums[kPerThread][kPerThread] = {};
  for (int bin = blockIdx.z * kDepth; bin < stride; bin += kShares * kDepth) {
    __syncthreads();
    for (int load = 0; load < 2 * kTile * kDepth / 4 / kBlock; ++load) {
      const int i = load * kBlock + threadIdx.x;
      const int part = i % (kDepth / 4);
      const int line = i / (kDepth / 4) % kTile;
      const int side = i / (kDepth / 4) / kTile;
      const std::size_t spectrum = (side == 0 ? blockIdx.y : blockIdx.x) * kTile + line;
      tiles[side][line][part] = reinterpret_cast<const float4*>(spectra + spectrum * stride + bin)[part];
    }
    __syncthreads();
#pragma unroll
    for (int part = 0; part < kDepth / 4; ++part) {
      for (int i = 0; i < kPerThread; ++i) {
        const float4 a = tiles[0][row + i * kThreadsAcross][part];
        for (int j = 0; j < kPerThread; ++j) {
          const float4 b = tiles[1][column + j * kThreadsAcross][part];
          sums[i][j] += fabsf(a.x - b.x) + fabsf(a.y - b.y) + fabsf(a.z - b.z) + fabsf(a.w - b.w);
        }
      }
    }
  }
  const std::size_t side = gridDim.x * kTile;
  float* corner = shares + (blockIdx.z * side + blockIdx.y * kTile + row) * side + blockIdx.x * kTile + column;
  for (int i = 0; i < kPerThread; ++i) {
    for (int j = 0; j < kPerThread; ++j) corner[(i * side + j) * kThreadsAcross] = sums[i][j];
  }
}

/// A block for each row.
__global__ void add_shares(const float* shares, std::size_t side, int count, float weight, float* matrix) {
  const int row = blockIdx.x;
  for (int column = threadIdx.x; column < count; column += kBlock) {
    float sum = 0;
    for (int share = 0; share < kShares; ++share)
      sum += shares[(share * side + max(row, column)) * side + min(row, column)];
    matrix[static_cast<std::size_t>(row) * count + column] = weight * sum;
  }
}

/// Kernels write their results straight to the host, which alone reads them.
class GpuComparer final : public Comparer {
 public:
  explicit GpuComparer(const Stream& stream) : stream_(stream) {}

  std::vector<int> neighbours(std::span<const Point> points, Surface surface, double radius) override {
    const int count = static_cast<int>(points.size());
    const auto counts = counts_.take(count);
    launch(stream_, threads(divide_up(count, kPointsPerWarp) * kWarp),
           surface.circumference > 0 ? count_neighbours<true> : count_neighbours<false>, points_.upload(points), count,
           surface.circumference, radius, counts.data());
    stream_.wait();
    return {counts.begin(), counts.end()};
  }

  std::span<float> separations(std::span<const Point> points, Surface surface) override {
    const int count = static_cast<int>(points.size());
    const auto matrix = matrix_.take(points.size() * count);
    launch(stream_, blocks(count), measure_separations, points_.upload(points), count, surface, matrix.data());
    stream_.wait();
    return matrix;
  }

  void load(std::span<const float* const> spectra, int bins) override {
    count_ = static_cast<int>(spectra.size());
    stride_ = round_up(bins, kDepth);
    // A tile at a time: it stays in the cache, and an alarm does not wait for a large buffer to be pinned.
    const auto stage = stage_.take(static_cast<std::size_t>(kTile) * stride_);
    loaded_ = spectra_.take(divide_up(count_, kTile) * stage.size());
    for (int first = 0; first < count_; first += kTile) {
      for (int i = 0; i < kTile; ++i) {
        float* row = &stage[i * stride_];
        std::fill(first + i < count_ ? std::copy_n(spectra[first + i], bins, row) : row, row + stride_, 0.0F);
      }
      stream_.copy(stage.data(), stage.size(), loaded_ + first / kTile * stage.size());
      stream_.wait();
    }
  }

  std::span<float> dissimilarities(float weight) override {
    const int tiles = divide_up(count_, kTile);
    const std::size_t side = tiles * kTile;
    float* shares = shares_.take(kShares * side * side);
    const auto matrix = matrix_.take(static_cast<std::size_t>(count_) * count_);
    launch(stream_, {dim3(tiles, tiles, kShares)}, sum_differences, loaded_, stride_, shares);
    launch(stream_, blocks(count_), add_shares, shares, side, count_, weight, matrix.data());
    stream_.wait();
    return matrix;
  }

 private:
  const Stream& stream_;
  Scratch<Point> points_{stream_};
  PinnedScratch<int> counts_;
  PinnedScratch<float> matrix_;
  PinnedScratch<float> stage_;
  Scratch<float> spectra_{stream_};
  Scratch<float> shares_{stream_};
  float* loaded_ = nullptr;
  int count_ = 0;
  int stride_ = 0;
};

}  // namespace

std::unique_ptr<Comparer> gpu_comparer(const Stream& stream) { return std::make_unique<GpuComparer>(stream); }

}  // namespace millwatch::gpu
