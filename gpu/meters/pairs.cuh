#pragma once

#include "gpu/meters/steps.cuh"

namespace millwatch::gpu {

/// Of two rows, by a whole warp. Every lane gets it, and it is the same either way round.
__device__ inline float exact_cosine(const float* own, const float* other, int stride, int least_shared) {
  meters::PairSums sums;
  const auto add = [&](float x, float y) {
    if (isnan(x + y)) return;
    sums = {fmaf(x, y, sums.products), fmaf(x, x, sums.own_squares), fmaf(y, y, sums.other_squares), sums.hours + 1};
  };
#pragma unroll 4
  for (int i = threadIdx.x % kWarp; i < stride / 4; i += kWarp) {
    const float4 x = reinterpret_cast<const float4*>(own)[i];
    const float4 y = __ldg(reinterpret_cast<const float4*>(other) + i);
    add(x.x, y.x);
    add(x.y, y.y);
    add(x.z, y.z);
    add(x.w, y.w);
  }
  const auto plus = [](auto a, auto b) { return a + b; };
  return meters::PairSums{warp_reduce(sums.products, plus), warp_reduce(sums.own_squares, plus),
                          warp_reduce(sums.other_squares, plus), warp_reduce(sums.hours, plus)}
      .cosine(least_shared);
}

}  // namespace millwatch::gpu
