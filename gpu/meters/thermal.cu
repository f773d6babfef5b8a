#include "gpu/meters/steps.cuh"
#include "pipeline/meters/kernels/curve.hpp"

namespace millwatch::gpu {
namespace {

using namespace meters;

constexpr int kWarps = kBlock / kWarp;

/// So many lanes work on one bin. A whole warp would spend more on pooling its counts than on counting.
constexpr int kTeam = 8;
constexpr int kBinThreads = kTemperatureBins * kTeam;
/// Each bin starts at a multiple of this, so that a lane reads as many keys at once.
constexpr int kGroup = 4;

/// A lane's share of a bin's keys.
struct LaneKeys {
  const int4* first;
  const int4* end;

  template <class Visit>
  __device__ void each(Visit visit) const {
#pragma unroll 2
    for (const int4* group = first; group < end; group += kTeam) {
      const int4 keys = *group;
      visit(keys.x);
      visit(keys.y);
      visit(keys.z);
      visit(keys.w);
    }
  }
};

/// The teams of a warp keep in step.
template <class Combine>
__device__ int over_team(int value, Combine combine) {
  for (int step = kTeam / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

__device__ int team_sum(int value) {
  return over_team(value, [](int a, int b) { return a + b; });
}

/// The greatest of some keys, and the least of others.
struct Bounds {
  int greatest = INT32_MIN;
  int least = kMissingKey;

  __device__ void split(int key, int probe) { key > probe ? least = min(least, key) : greatest = max(greatest, key); }
  __device__ Bounds pooled() const {
    return {over_team(greatest, [](int a, int b) { return max(a, b); }),
            over_team(least, [](int a, int b) { return min(a, b); })};
  }
};

__device__ void find_percentiles(LaneKeys keys, int bin, Thermal& thermal) {
  int hours = 0;
  Bounds range;
  keys.each([&](int key) {
    if (key == kMissingKey) return;
    ++hours;
    range = {max(range.greatest, key), min(range.least, key)};
  });
  hours = team_sum(hours);
  range = range.pooled();
  if (hours < kLeastBinHours) range = {0, 0};
  PercentileSearch low(0, hours, range.least, range.greatest);
  PercentileSearch high(1, hours, range.least, range.greatest);
  while (__any_sync(~0U, !low.done() || !high.done())) {
    const bool open = !low.done() || !high.done();
    int counts[kCurves] = {};
    if (open) {
      keys.each([&, first = low.probe(), second = high.probe()](int key) {
        if (key <= first) ++counts[0];
        if (key <= second) ++counts[1];
      });
    }
    const int both = team_sum(counts[0] + (counts[1] << 16));
    if (!open) continue;
    low.narrow(both & 0xFFFF);
    high.narrow(both >> 16);
  }
  Bounds around[kCurves];
  keys.each([&](int key) {
    around[0].split(key, low.probe());
    around[1].split(key, high.probe());
  });
  for (Bounds& bounds : around) bounds = bounds.pooled();
  if (threadIdx.x % kTeam > 0 || hours < kLeastBinHours) return;
  thermal.hours[bin] = hours;
  thermal.percentiles[0][bin] = low.result(around[0].greatest, around[0].least);
  thermal.percentiles[1][bin] = high.result(around[1].greatest, around[1].least);
}

/// A block for each row. `places` says where each slot goes among the bins, or is -1. `bins` has where each starts
/// and ends.
__global__ void __launch_bounds__(kBinThreads)
    bin_hours(HourRows rows, const short* places, const int2* bins, Thermal* out) {
  __shared__ alignas(int4) int keys[kWindowHours + kTemperatureBins * kGroup];
  const auto* row = reinterpret_cast<const float4*>(rows[blockIdx.x]);
#pragma unroll 4
  for (int i = threadIdx.x; i < rows.stride / 4; i += kBinThreads) {
    const float4 values = __ldg(&row[i]);
    const short4 to = __ldg(reinterpret_cast<const short4*>(places) + i);
    if (to.x >= 0) keys[to.x] = key_of(values.x);
    if (to.y >= 0) keys[to.y] = key_of(values.y);
    if (to.z >= 0) keys[to.z] = key_of(values.z);
    if (to.w >= 0) keys[to.w] = key_of(values.w);
  }
  const int bin = threadIdx.x / kTeam;
  const int lane = threadIdx.x % kTeam;
  const int2 span = bins[bin];
  const int end = round_up(span.y, kGroup);
  if (span.y + lane < end) keys[span.y + lane] = kMissingKey;
  __syncthreads();
  const auto* groups = reinterpret_cast<const int4*>(keys);
  find_percentiles({groups + span.x / kGroup + lane, groups + end / kGroup}, bin, out[blockIdx.x]);
}

/// A warp for each curve, and a lane for each place of the second knot.
__global__ void __launch_bounds__(kBlock) fit_curves(Thermal* thermals, int count) {
  static_assert(kTemperatureBins - 3 * Curve::kMargin <= kWarp);
  __shared__ Curve curves[kWarps];
  const int index = thread_index() / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (index >= count * kCurves) return;
  Thermal& thermal = thermals[index / kCurves];
  Curve& curve = curves[threadIdx.x / kWarp];
  if (lane == 0) curve.load(thermal, index % kCurves);
  __syncwarp();
  Curve::Knots best;
  const int second = 2 * Curve::kMargin + lane;
  for (int first = Curve::kMargin; first + Curve::kMargin <= second && second < curve.knots_end(); ++first) {
    if (const Curve::Knots knots = curve.try_knots(first, second); knots.sse < best.sse) best = knots;
  }
  for (int step = kWarp / 2; step > 0; step /= 2) {
    const Curve::Knots other{__shfl_xor_sync(~0U, best.sse, step), __shfl_xor_sync(~0U, best.first, step),
                             __shfl_xor_sync(~0U, best.second, step)};
    if (other.beat(best)) best = other;
  }
  if (lane > 0) return;
  thermal.cubics[index % kCurves] = curve.cubic();
  thermal.lines[index % kCurves] = curve.lines(best);
}

}  // namespace

void ThermalStep::run(HourRows rows, const ThermalPlan& plan, Thermal* out) {
  std::vector<short> places(rows.stride, -1);
  std::vector<int2> bins;
  for (int bin = 0, place = 0; bin < kTemperatureBins; ++bin) {
    const int start = place = round_up(place, kGroup);
    for (int i = plan.starts[bin]; i < plan.starts[bin + 1]; ++i) places[plan.slots[i]] = static_cast<short>(place++);
    bins.push_back({start, place});
  }
  launch(stream_, {dim3(rows.count), kBinThreads}, bin_hours, rows, places_.upload(places), bins_.upload(bins), out);
  launch(stream_, threads(rows.count * kCurves * kWarp), fit_curves, out, rows.count);
}

}  // namespace millwatch::gpu
