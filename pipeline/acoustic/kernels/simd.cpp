#include "pipeline/acoustic/kernels/simd.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/acoustic/kernels/simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

// The compiler vectorises the plain loops for each target. Reductions of floats take Highway's own operations.
HWY_BEFORE_NAMESPACE();
namespace millwatch::acoustic::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> kFloats;
constexpr int kLanes = hn::MaxLanes(kFloats);
using Floats = decltype(hn::Zero(kFloats));

template <class Sample>
void widen(const std::byte* HWY_RESTRICT raw, int count, float* HWY_RESTRICT x) {
  for (int i = 0; i < count; ++i) {
    Sample sample = 0;
    std::memcpy(&sample, raw + i * sizeof sample, sizeof sample);
    x[i] = sample;
  }
}

Extremes convert(const std::byte* raw, SampleType type, int count, double offset, float* x) {
  type == SampleType::kInt16 ? widen<std::int16_t>(raw, count, x) : widen<float>(raw, count, x);
  Floats lowest = hn::Set(kFloats, INFINITY);
  Floats highest = hn::Neg(lowest);
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    lowest = hn::Min(lowest, hn::LoadU(kFloats, x + i));
    highest = hn::Max(highest, hn::LoadU(kFloats, x + i));
  }
  Extremes extremes{hn::GetLane(hn::MinOfLanes(kFloats, lowest)), hn::GetLane(hn::MaxOfLanes(kFloats, highest))};
  for (; i < count; ++i) extremes = {std::min(extremes.lowest, x[i]), std::max(extremes.highest, x[i])};
  if (offset == 0) return extremes;
  // The mean of 256 counts is a float, and then floats give the same result as doubles.
  if (const auto rounded = static_cast<float>(offset); rounded == offset) {
    for (i = 0; i < count; ++i) x[i] -= rounded;
  } else {
    for (i = 0; i < count; ++i) x[i] = static_cast<float>(x[i] - offset);
  }
  return extremes;
}

int first_over(const float* x, int count, float level) {
  int i = 0;
  while (i + kLanes <= count &&
         hn::AllFalse(kFloats, hn::Gt(hn::Abs(hn::LoadU(kFloats, x + i)), hn::Set(kFloats, level)))) {
    i += kLanes;
  }
  while (i < count && std::abs(x[i]) <= level) ++i;
  return i < count ? i : -1;
}

Sums sums(const float* x, int count, float threshold) {
  Floats energy = hn::Zero(kFloats);
  Floats strength = energy;
  Floats peak = energy;
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Floats size = hn::Abs(hn::LoadU(kFloats, x + i));
    energy = hn::MulAdd(size, size, energy);
    strength = hn::Add(strength, size);
    peak = hn::Max(peak, size);
  }
  Sums all{hn::GetLane(hn::SumOfLanes(kFloats, energy)), hn::GetLane(hn::SumOfLanes(kFloats, strength)),
           hn::GetLane(hn::MaxOfLanes(kFloats, peak))};
  for (; i < count; ++i) all.add({x[i] * x[i], std::abs(x[i]), std::abs(x[i])});
  int crossings = 0;
  for (i = 0; i < count; ++i) crossings += static_cast<int>(x[i] > threshold) & static_cast<int>(x[i - 1] <= threshold);
  all.crossings = crossings;
  return all;
}

float total(const float* x, int count) {
  Floats sum = hn::Zero(kFloats);
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) sum = hn::Add(sum, hn::LoadU(kFloats, x + i));
  return std::accumulate(x + i, x + count, hn::GetLane(hn::SumOfLanes(kFloats, sum)));
}

/// Without a branch. `round` is the circumference, or infinite.
HWY_INLINE double squared_distance(double x, double y, Point point, double round) {
  const double one_way = std::abs(x - point.x);
  const double other_way = round - one_way;
  const double dx = other_way < one_way ? other_way : one_way;
  return dx * dx + (y - point.y) * (y - point.y);
}

int count_near(const double* x, const double* y, int count, Point point, Surface surface, double radius) {
  const double round = surface.circumference > 0 ? surface.circumference : INFINITY;
  std::int64_t near = 0;
  for (int i = 0; i < count; ++i) near += squared_distance(x[i], y[i], point, round) < radius * radius ? 1 : 0;
  return static_cast<int>(near);
}

void separations(const double* x, const double* y, int count, Point point, Surface surface,
                 float* HWY_RESTRICT distances) {
  const double round = surface.circumference > 0 ? surface.circumference : INFINITY;
  for (int i = 0; i < count; ++i)
    distances[i] = std::sqrt(static_cast<float>(squared_distance(x[i], y[i], point, round)));
}

void compare(const float* a, const float* b, std::size_t stride, int bins, float* sums, std::size_t sums_stride) {
  Floats tile[kTileRows][kTileColumns];
  for (auto& row : tile) {
    for (Floats& sum : row) sum = hn::Zero(kFloats);
  }
  for (int bin = 0; bin < bins; bin += kLanes) {
    MILLWATCH_UNROLL
    for (int i = 0; i < kTileRows; ++i) {
      MILLWATCH_UNROLL
      for (int j = 0; j < kTileColumns; ++j) {
        const Floats change =
            hn::Sub(hn::LoadU(kFloats, a + i * stride + bin), hn::LoadU(kFloats, b + j * stride + bin));
        tile[i][j] = hn::Add(tile[i][j], hn::Abs(change));
      }
    }
  }
  MILLWATCH_UNROLL
  for (int i = 0; i < kTileRows; ++i) {
    MILLWATCH_UNROLL
    for (int j = 0; j < kTileColumns; ++j)
      sums[i * sums_stride + j] += hn::GetLane(hn::SumOfLanes(kFloats, tile[i][j]));
  }
}

int nearest(const float* values, const float* penalties, int count) {
  const auto load = [&](int i)
                        HWY_ATTR { return hn::Add(hn::LoadU(kFloats, values + i), hn::LoadU(kFloats, penalties + i)); };
  Floats lowest = hn::Set(kFloats, INFINITY);
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) lowest = hn::Min(lowest, load(i));
  float least = hn::GetLane(hn::MinOfLanes(kFloats, lowest));
  for (; i < count; ++i) least = std::min(least, values[i] + penalties[i]);
  for (i = 0; i + kLanes <= count && hn::AllFalse(kFloats, hn::Eq(load(i), hn::Set(kFloats, least)));) i += kLanes;
  while (values[i] + penalties[i] != least) ++i;
  return i;
}

void blend(float* HWY_RESTRICT a, const float* HWY_RESTRICT b, int count, double share_of_b) {
  // Floats that are not negative are in the order of their bits.
  const auto bits = [](float value) HWY_ATTR { return __builtin_bit_cast(std::int32_t, value); };
  for (int i = 0; i < count; ++i) {
    const auto mean = static_cast<float>(a[i] + share_of_b * (static_cast<double>(b[i]) - a[i]));
    const std::int32_t least = std::min(bits(a[i]), bits(b[i])) + (bits(a[i]) != bits(b[i]) ? 1 : 0);
    a[i] = __builtin_bit_cast(float, std::max(bits(mean), least));
  }
}

void list_loops(Loops& loops) {
  loops = {convert, first_over, sums, total, count_near, separations, compare, nearest, blend};
}

}  // namespace millwatch::acoustic::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::acoustic {

HWY_EXPORT(list_loops);

Loops best_loops() {
  Loops loops{};
  HWY_DYNAMIC_DISPATCH(list_loops)(loops);
  return loops;
}

}  // namespace millwatch::acoustic
#endif
