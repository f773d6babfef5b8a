#include "gpu/meters/steps.cuh"

namespace millwatch::gpu {
namespace {

using namespace meters;

constexpr int kWarps = kBlock / kWarp;
constexpr int kLoads = divide_up(kLongestStride / 4, kBlock);

/// A block for each row, which it reads once and keeps in its registers.
__global__ void __launch_bounds__(kBlock) count_readings(HourRows rows, Histogram* out) {
  __shared__ float lows[kWarps];
  __shared__ float highs[kWarps];
  __shared__ double totals[kWarps];
  __shared__ float edges[kHistogramBins];
  __shared__ int from_edge[kHistogramBins + 1];
  const auto* row = reinterpret_cast<const float4*>(rows[blockIdx.x]);
  float values[4 * kLoads];
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    const int i = load * kBlock + threadIdx.x;
    const float4 four = i < rows.stride / 4 ? __ldg(&row[i]) : make_float4(NAN, NAN, NAN, NAN);
    values[4 * load] = four.x;
    values[4 * load + 1] = four.y;
    values[4 * load + 2] = four.z;
    values[4 * load + 3] = four.w;
  }
  float low = INFINITY;
  float high = -INFINITY;
  double total = 0;
#pragma unroll
  for (int i = 0; i < 4 * kLoads; ++i) {
    const float value = values[i];
    low = fminf(low, value);
    high = fmaxf(high, value);
    total += isnan(value) ? 0.0F : value;
  }
  low = warp_reduce(low, [](float a, float b) { return fminf(a, b); });
  high = warp_reduce(high, [](float a, float b) { return fmaxf(a, b); });
  total = warp_reduce(total, [](double a, double b) { return a + b; });
  if (threadIdx.x % kWarp == 0) {
    lows[threadIdx.x / kWarp] = low;
    highs[threadIdx.x / kWarp] = high;
    totals[threadIdx.x / kWarp] = total;
  }
  __syncthreads();

  Histogram& result = out[blockIdx.x];
  if (threadIdx.x <= kHistogramBins) {
    total = 0;
    for (int warp = 0; warp < kWarps; ++warp) {
      low = fminf(low, lows[warp]);
      high = fmaxf(high, highs[warp]);
      total += totals[warp];
    }
    if (low > high) low = high = 0;
    from_edge[threadIdx.x] = 0;
    if (threadIdx.x < kHistogramBins) {
      edges[threadIdx.x] = lower_edge(low, high, threadIdx.x);
    } else {
      result.total = total;
      result.min = low;
      result.max = high;
    }
  }
  __syncthreads();

#pragma unroll
  for (int bin = 0; bin < kHistogramBins; bin += 2) {
    // Two counts share a word, and so one reduction.
    const float first = edges[bin];
    const float second = edges[bin + 1];
    int both = 0;
#pragma unroll
    for (int i = 0; i < 4 * kLoads; ++i) {
      if (values[i] >= first) both += 1;
      if (values[i] >= second) both += 1 << 16;
    }
    both = warp_reduce(both, [](int a, int b) { return a + b; });
    if (const int lane = threadIdx.x % kWarp; lane < 2)
      atomicAdd(&from_edge[bin + lane], (both >> (16 * lane)) & 0xFFFF);
  }
  __syncthreads();
  if (threadIdx.x < kHistogramBins) result.counts[threadIdx.x] = from_edge[threadIdx.x] - from_edge[threadIdx.x + 1];
}

}  // namespace

void make_histograms(const Stream& stream, HourRows rows, Histogram* out) {
  launch(stream, blocks(rows.count), count_readings, rows, out);
}

}  // namespace millwatch::gpu
