#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "pipeline/sensors/faults/projector.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/sensors/faults/cpu_projector.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace millwatch::sensors::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A lane for each axis, so no sum crosses lanes. Four rows against two vectors keep eight sums in registers.
using Floats = hn::CappedTag<float, 16>;
constexpr int kLanes = hn::MaxLanes(Floats{});
constexpr int kTileAxes = 2 * kLanes;
constexpr int kTileRows = 4;
constexpr int kTileSums = kTileRows * kTileAxes;
/// A GPU's warp deals the tags out to so many sums, and adds those up in halves. Wide rows go the same way here, so
/// that either may take a row. With few tags, the adding up would be most of the work.
constexpr int kStrands = 32;
constexpr int kLeastStrandedTags = 256;

int strands_for(int tags) { return tags >= kLeastStrandedTags ? kStrands : 1; }
/// From one standardised row to the next. A strand reads every other cache line, so the rows take turns at those.
int pitch_for(int tags) { return (tags + kStrands - 1) / kStrands * kStrands + kStrands / 2; }
bool is_like_gpu(int tags) { return strands_for(tags) == kStrands && HWY_NATIVE_FMA; }

/// Of `strands` vectors that lie one after the other, into the first.
HWY_INLINE void add_in_halves(float* sums, int strands, int length) {
  for (int half = strands / 2 * length; half >= length; half /= 2) {
    for (int i = 0; i < half; ++i) sums[i] += sums[half + i];
  }
}

/// Tile by tile, and within that in the order in which the tags are taken.
std::vector<float> pack_axes(const Basis& basis) {
  const int tags = basis.tags();
  std::vector<float> packed;
  packed.reserve(std::size_t(basis.size() + kTileAxes - 1) / kTileAxes * kTileAxes * tags);
  for (int axis = 0; axis < basis.size(); axis += kTileAxes) {
    for (int strand = 0; strand < strands_for(tags); ++strand) {
      for (int j = strand; j < tags; j += strands_for(tags)) {
        for (int i = axis; i < axis + kTileAxes; ++i) packed.push_back(i < basis.size() ? basis.axes[i * tags + j] : 0);
      }
    }
  }
  return packed;
}

/// Returns z's product with itself.
HWY_INLINE float standardise(const Basis& basis, const float* row, float* HWY_RESTRICT z) {
  std::array<float, kStrands> squares{};
  const auto step = [&](auto d, int j) HWY_ATTR {
    const auto x = hn::LoadU(d, row + j);
    const auto value = hn::IfThenElseZero(
        hn::Eq(x, x), hn::Mul(hn::Sub(x, hn::LoadU(d, &basis.centre[j])), hn::LoadU(d, &basis.unit[j])));
    hn::StoreU(value, d, z + j);
    float* square = &squares[j % kStrands];
    hn::StoreU(hn::MulAdd(value, value, hn::LoadU(d, square)), d, square);
  };
  int j = 0;
  for (; j + kLanes <= basis.tags(); j += kLanes) step(Floats{}, j);
  for (; j < basis.tags(); ++j) step(hn::CappedTag<float, 1>{}, j);
  add_in_halves(squares.data(), kStrands, 1);
  return squares[0];
}

/// The products of kRows standardised rows with a tile's axes, row by row, at the start of `tile`.
template <int kRows>
HWY_INLINE void project_tile(const float* weights, const float* z, int tags, float* HWY_RESTRICT tile) {
  const Floats d;
  const int strands = strands_for(tags);
  const int pitch = pitch_for(tags);
  for (int strand = 0; strand < strands; ++strand) {
    std::array<hn::Vec<Floats>, 2 * kRows> sums;
    sums.fill(hn::Zero(d));
    for (int j = strand; j < tags; j += strands, weights += kTileAxes) {
      const auto low = hn::LoadU(d, weights);
      const auto high = hn::LoadU(d, weights + kLanes);
      for (int r = 0; r < kRows; ++r) {
        const auto value = hn::Set(d, z[r * pitch + j]);
        sums[2 * r] = hn::MulAdd(value, low, sums[2 * r]);
        sums[2 * r + 1] = hn::MulAdd(value, high, sums[2 * r + 1]);
      }
    }
    for (int i = 0; i < 2 * kRows; ++i) hn::StoreU(sums[i], d, tile + (strand * 2 * kRows + i) * kLanes);
  }
  add_in_halves(tile, strands, kRows * kTileAxes);
}

/// Each row's results are `stride` after the last one's.
void project_rows(const Basis& basis, const float* packed, std::span<const float> rows, float* out, std::size_t stride,
                  std::vector<float>& z) {
  const int tags = basis.tags();
  const int size = basis.size();
  z.resize(std::size_t{kTileRows} * pitch_for(tags));
  std::array<float, kStrands * kTileSums> tile;
  for (std::size_t first = 0; first < rows.size() / tags; first += kTileRows, out += kTileRows * stride) {
    const std::size_t count = std::min<std::size_t>(kTileRows, rows.size() / tags - first);
    for (std::size_t r = 0; r < count; ++r) {
      out[r * stride + size] = standardise(basis, &rows[(first + r) * tags], &z[r * pitch_for(tags)]);
    }
    for (int axis = 0; axis < size; axis += kTileAxes) {
      const float* weights = packed + std::size_t(axis) * tags;
      count == 1 ? project_tile<1>(weights, z.data(), tags, tile.data())
                 : project_tile<kTileRows>(weights, z.data(), tags, tile.data());
      for (std::size_t r = 0; r < count; ++r) {
        float* to = out + r * stride + axis;
        // A copy of a fixed size is a few moves, and any other takes long to start.
        size - axis >= kTileAxes ? std::copy_n(&tile[r * kTileAxes], kTileAxes, to)
                                 : std::copy_n(&tile[r * kTileAxes], size - axis, to);
      }
    }
  }
}

}  // namespace millwatch::sensors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::sensors {
namespace {

HWY_EXPORT(is_like_gpu);
HWY_EXPORT(pack_axes);
HWY_EXPORT(project_rows);

/// Wide rows are projected when they are asked for, a tile at a time: reading a model is most of the work for a few
/// rows, and most models are not needed.
class CpuProjector final : public Projector {
 public:
  void load(std::span<const Basis> bases) override {
    bases_.assign(bases.begin(), bases.end());
    packed_.clear();
    starts_.clear();
    stride_ = 1;
    for (const Basis& basis : bases) {
      packed_.push_back(HWY_DYNAMIC_DISPATCH(pack_axes)(basis));
      starts_.push_back(stride_ - 1);
      stride_ += basis.size() + 1;
    }
  }

  void project(std::span<const float> rows) override {
    const std::size_t tags = bases_[0].tags();
    const std::size_t count = rows.size() / tags;
    rows_ = rows;
    out_.resize(count * stride_);
    for (std::size_t i = 0; i < count; ++i) {
      int gaps = 0;
      for (const float value : rows.subspan(i * tags, tags)) gaps += std::isnan(value) ? 1 : 0;
      out_[(i + 1) * stride_ - 1] = static_cast<float>(gaps);
    }
    done_.assign((count / kLazyRows + 1) * bases_.size(), !is_lazy());
    for (std::size_t b = 0; b < bases_.size() && !is_lazy() && count > 0; ++b) project_on(b, 0, count);
  }

  std::span<const float> result(std::size_t row, std::optional<std::size_t> basis) override {
    if (basis && std::exchange(done_[row / kLazyRows * bases_.size() + *basis], 1) == 0) {
      const std::size_t first = row / kLazyRows * kLazyRows;
      project_on(*basis, first, std::min(kLazyRows, out_.size() / stride_ - first));
    }
    return std::span(out_).subspan(row * stride_, stride_);
  }

  bool is_lazy() const override { return bases_[0].tags() >= kLeastLazyTags; }

 private:
  static constexpr std::size_t kLazyRows = HWY_NAMESPACE::kTileRows;
  static constexpr int kLeastLazyTags = 256;

  void project_on(std::size_t basis, std::size_t first, std::size_t count) {
    const std::size_t tags = bases_[0].tags();
    HWY_DYNAMIC_DISPATCH(project_rows)(bases_[basis], packed_[basis].data(), rows_.subspan(first * tags, count * tags),
                                       &out_[first * stride_ + starts_[basis]], stride_, scratch_);
  }

  std::vector<Basis> bases_;
  std::vector<std::vector<float>> packed_;
  /// Of each basis in a row's results.
  std::vector<std::size_t> starts_;
  /// The length of a row's results.
  std::size_t stride_ = 0;
  std::vector<float> scratch_;
  std::span<const float> rows_;
  std::vector<float> out_;
  /// For each tile of rows, and each basis.
  std::vector<char> done_;
};

}  // namespace

std::unique_ptr<Projector> cpu_projector() { return std::make_unique<CpuProjector>(); }
bool cpu_projects_like_gpu(int tags) { return HWY_DYNAMIC_DISPATCH(is_like_gpu)(tags); }

}  // namespace millwatch::sensors
#endif
