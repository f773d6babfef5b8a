#include <deque>
#include <optional>

#include "gpu/core/inbox.hpp"
#include "gpu/core/launch.cuh"
#include "gpu/sensors/kernels.hpp"

namespace millwatch::gpu {
namespace {

/// A warp takes this many rows and axes. Its lanes share out the tags, so a lone row is spread over the card too.
/// The CPU's projector follows this order of the sums.
constexpr int kTile = 8;
constexpr int kWarps = 4;
/// More rows go in parts, each of which travels while the one before it is worked on.
/// The host judges one meanwhile, so even a few megabytes are cut up.
constexpr std::size_t kLeastPartBytes = 1 << 20;
constexpr std::size_t kMostPartBytes = 4 << 20;

/// Some axes of one basis. The first three are places in the table of values.
struct Tile {
  int centre;
  int unit;
  int axes;
  int count;
  /// In a row's results: of the first axis, and of z's product with itself, which is -1 if another tile writes it.
  int out;
  int square_out;
};

struct Models {
  const float* values;
  const Tile* tiles;
  int tile_count;
  int tags;
  /// Of a row's results.
  int stride;
};

__global__ __launch_bounds__(kWarps* kWarp) void project_kernel(Models models, const float* __restrict__ rows,
                                                                int count, float* __restrict__ out) {
  const int lane = threadIdx.x % kWarp;
  const int number = blockIdx.y * kWarps + threadIdx.x / kWarp;
  if (number >= models.tile_count) return;
  const Tile tile = models.tiles[number];
  const int first = blockIdx.x * kTile;

  float sums[kTile][kTile] = {};
  float squares[kTile] = {};
  float gaps[kTile] = {};
#pragma unroll 2
  for (int j = lane; j < models.tags; j += kWarp) {
    const float centre = __ldg(models.values + tile.centre + j);
    const float unit = __ldg(models.values + tile.unit + j);
    float axes[kTile];
    for (int a = 0; a < kTile; ++a) axes[a] = __ldg(models.values + tile.axes + a * models.tags + j);
    for (int r = 0; r < kTile; ++r) {
      const float x = rows[min(first + r, count - 1) * models.tags + j];
      const float z = isnan(x) ? 0 : (x - centre) * unit;
      gaps[r] += isnan(x) ? 1 : 0;
      squares[r] = fmaf(z, z, squares[r]);
      for (int a = 0; a < kTile; ++a) sums[r][a] = fmaf(z, axes[a], sums[r][a]);
    }
  }

  const auto add = [](float a, float b) { return a + b; };
#pragma unroll
  for (int r = 0; r < kTile; ++r) {
    if (first + r >= count) break;
    float mine = warp_reduce(squares[r], add);
#pragma unroll
    for (int a = 0; a < kTile; ++a) {
      const float sum = warp_reduce(sums[r][a], add);
      if (lane == a) mine = sum;
    }
    float* results = out + static_cast<std::size_t>(first + r) * models.stride;
    if (lane < tile.count) results[tile.out + lane] = mine;
    if (lane == kTile && tile.square_out >= 0) results[tile.square_out] = mine;
    if (number != 0) continue;
    const float all_gaps = warp_reduce(gaps[r], add);
    if (lane == 0) results[models.stride - 1] = all_gaps;
  }
}

class GpuProjector final : public sensors::Projector {
 public:
  explicit GpuProjector(const Stream& stream) : stream_(stream), values_(stream), tiles_(stream), results_(stream) {}

  void load(std::span<const sensors::Basis> bases) override {
    const int tags = bases[0].tags();
    std::vector<float> values;
    std::vector<Tile> tiles;
    int stride = 0;
    for (const sensors::Basis& basis : bases) {
      const int start = static_cast<int>(values.size());
      const int padded = round_up(std::max(basis.size(), 1), kTile);
      for (const auto* part : {&basis.centre, &basis.unit, &basis.axes})
        values.insert(values.end(), part->begin(), part->end());
      values.resize(start + (2 + padded) * tags);
      for (int axis = 0; axis < padded; axis += kTile) {
        tiles.push_back({start, start + tags, start + (2 + axis) * tags, std::min(kTile, basis.size() - axis),
                         stride + axis, axis == 0 ? stride + basis.size() : -1});
      }
      stride += basis.size() + 1;
    }
    models_ = {values_.upload(values), tiles_.upload(tiles), static_cast<int>(tiles.size()), tags, stride + 1};
    stream_.wait();
  }

  void project(std::span<const float> rows) override {
    const std::size_t tags = models_.tags;
    const std::size_t count = rows.size() / tags;
    if (count == 0) return;
    part_ = std::min(count, std::clamp(rows.size_bytes() / 4, kLeastPartBytes, kMostPartBytes) / sizeof(float) / tags);
    if (const std::size_t bytes = part_ * tags * sizeof(float); bytes > capacity_) {
      inbox_.emplace(stream_, capacity_ = std::bit_ceil(bytes));
    }
    out_ = pinned_.take(count * models_.stride);
    ready_ = 0;
    float* results = results_.take(part_ * models_.stride);
    for (std::size_t first = 0; first < count; first += part_) {
      const int size = static_cast<int>(std::min(part_, count - first));
      inbox_->append(std::as_bytes(rows.subspan(first * tags, size * tags)));
      const auto* batch = reinterpret_cast<const float*>(inbox_->seal());
      launch(stream_, {dim3(divide_up(size, kTile), divide_up(models_.tile_count, kWarps)), kWarps * kWarp},
             project_kernel, models_, batch, size, results);
      stream_.copy(results, static_cast<std::size_t>(size) * models_.stride, &out_[first * models_.stride]);
      (first / part_ < arrived_.size() ? arrived_[first / part_] : arrived_.emplace_back()).record(stream_);
    }
  }

  std::span<const float> result(std::size_t row, std::optional<std::size_t> /*basis*/) override {
    for (; ready_ <= row; ready_ += part_) arrived_[ready_ / part_].wait();
    return out_.subspan(row * models_.stride, models_.stride);
  }

 private:
  const Stream& stream_;
  Scratch<float> values_;
  Scratch<Tile> tiles_;
  Models models_{};
  std::size_t capacity_ = 0;
  std::optional<Inbox> inbox_;
  Scratch<float> results_;
  PinnedScratch<float> pinned_;
  std::span<float> out_;
  /// The rows in a part, each part's coming back, and the rows that are known to be back.
  std::size_t part_ = 0;
  std::deque<Event> arrived_;
  std::size_t ready_ = 0;
};

}  // namespace

std::unique_ptr<sensors::Projector> gpu_projector(const Stream& stream) {
  return std::make_unique<GpuProjector>(stream);
}

}  // namespace millwatch::gpu
