#include <algorithm>
#include <array>
#include <cmath>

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

/// Tile by tile, and within that tag by tag.
std::vector<float> pack_axes(const Basis& basis) {
  const int tags = basis.tags();
  std::vector<float> packed(std::size_t(basis.size() + kTileAxes - 1) / kTileAxes * kTileAxes * tags);
  for (int i = 0; i < basis.size(); ++i) {
    for (int j = 0; j < tags; ++j) {
      packed[(i / kTileAxes * tags + j) * kTileAxes + i % kTileAxes] = basis.axes[i * tags + j];
    }
  }
  return packed;
}

/// Returns z's product with itself.
HWY_INLINE float standardise(const Basis& basis, const float* row, float* HWY_RESTRICT z) {
  const auto step = [&](auto d, int j, auto squares) HWY_ATTR {
    const auto x = hn::LoadU(d, row + j);
    const auto value = hn::IfThenElseZero(
        hn::Eq(x, x), hn::Mul(hn::Sub(x, hn::LoadU(d, &basis.centre[j])), hn::LoadU(d, &basis.unit[j])));
    hn::StoreU(value, d, z + j);
    return hn::MulAdd(value, value, squares);
  };
  const hn::CappedTag<float, 1> one;
  auto whole = hn::Zero(Floats{});
  auto rest = hn::Zero(one);
  int j = 0;
  for (; j + kLanes <= basis.tags(); j += kLanes) whole = step(Floats{}, j, whole);
  for (; j < basis.tags(); ++j) rest = step(one, j, rest);
  return hn::GetLane(hn::SumOfLanes(Floats{}, whole)) + hn::GetLane(rest);
}

/// Each row's results are `stride` after the last one's.
void project_rows(const Basis& basis, const float* packed, std::span<const float> rows, float* out, std::size_t stride,
                  std::vector<float>& z) {
  const Floats d;
  const int tags = basis.tags();
  const int size = basis.size();
  z.resize(std::size_t{kTileRows} * tags);
  for (std::size_t first = 0; first < rows.size() / tags; first += kTileRows, out += kTileRows * stride) {
    const std::size_t count = std::min<std::size_t>(kTileRows, rows.size() / tags - first);
    for (std::size_t r = 0; r < count; ++r) {
      out[r * stride + size] = standardise(basis, &rows[(first + r) * tags], &z[r * tags]);
    }
    for (int axis = 0; axis < size; axis += kTileAxes) {
      std::array<hn::Vec<Floats>, 2 * kTileRows> sums;
      sums.fill(hn::Zero(d));
      const float* weights = packed + std::size_t(axis) * tags;
      for (int j = 0; j < tags; ++j, weights += kTileAxes) {
        const auto low = hn::LoadU(d, weights);
        const auto high = hn::LoadU(d, weights + kLanes);
        for (int r = 0; r < kTileRows; ++r) {
          const auto value = hn::Set(d, z[r * tags + j]);
          sums[2 * r] = hn::MulAdd(value, low, sums[2 * r]);
          sums[2 * r + 1] = hn::MulAdd(value, high, sums[2 * r + 1]);
        }
      }
      std::array<float, kTileRows * kTileAxes> tile;
      for (int i = 0; i < 2 * kTileRows; ++i) hn::StoreU(sums[i], d, &tile[i * kLanes]);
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

HWY_EXPORT(pack_axes);
HWY_EXPORT(project_rows);

class CpuProjector final : public Projector {
 public:
  void load(std::span<const Basis> bases) override {
    bases_.assign(bases.begin(), bases.end());
    packed_.clear();
    stride_ = 1;
    for (const Basis& basis : bases) {
      packed_.push_back(HWY_DYNAMIC_DISPATCH(pack_axes)(basis));
      stride_ += basis.size() + 1;
    }
  }

  void project(std::span<const float> rows) override {
    const std::size_t tags = bases_[0].tags();
    out_.resize(rows.size() / tags * stride_);
    for (std::size_t i = 0; i < rows.size() / tags; ++i) {
      int gaps = 0;
      for (const float value : rows.subspan(i * tags, tags)) gaps += std::isnan(value) ? 1 : 0;
      out_[(i + 1) * stride_ - 1] = static_cast<float>(gaps);
    }
    for (std::size_t b = 0, start = 0; b < bases_.size() && !rows.empty(); start += bases_[b++].size() + 1) {
      HWY_DYNAMIC_DISPATCH(project_rows)(bases_[b], packed_[b].data(), rows, &out_[start], stride_, scratch_);
    }
  }

  std::span<const float> result(std::size_t row) override { return std::span(out_).subspan(row * stride_, stride_); }

 private:
  std::vector<Basis> bases_;
  std::vector<std::vector<float>> packed_;
  std::size_t stride_ = 0;
  std::vector<float> scratch_;
  std::vector<float> out_;
};

}  // namespace

std::unique_ptr<Projector> cpu_projector() { return std::make_unique<CpuProjector>(); }

}  // namespace millwatch::sensors
#endif
