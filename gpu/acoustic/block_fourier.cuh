#pragma once

#include <cuComplex.h>

#include "gpu/core/launch.cuh"

// A Fourier transform by one block, whose points stay in registers. cuFFT's would go through the card's memory.
namespace millwatch::gpu {

/// Calls `work(i, k)` for each of a thread's points, of which the i-th is the block's k-th.
template <int kEach, class Work>
__device__ void each_point(Work work) {
#pragma unroll
  for (int i = 0; i < kEach; ++i) work(i, i * kBlock + static_cast<int>(threadIdx.x));
}

/// Where a point lies in shared memory. The gaps spread strides of a power of two over the banks.
__host__ __device__ constexpr unsigned spaced(unsigned k) { return k + k / 16; }

/// exp(-2 pi i k / n).
__device__ inline float2 root(int k, int n) {
  float2 value;
  sincospif(-2.0F / n * k, &value.y, &value.x);
  return value;
}

/// `value` times root(k, n), for constants: n divides 32, and k is below half of it.
__device__ inline float2 turned(float2 value, int k, int n) {
  constexpr float kCosines[] = {1,           0.98078528F, 0.92387953F, 0.83146961F,
                                0.70710678F, 0.55557023F, 0.38268343F, 0.19509032F};
  const int steps = 32 / n * k;
  if (steps >= 8) value = {value.y, -value.x};
  return steps % 8 == 0 ? value : cuCmulf(value, {kCosines[steps % 8], -kCosines[8 - steps % 8]});
}

template <int kSize>
__device__ void transform_in_thread(float2 (&points)[kSize]) {
  if constexpr (kSize > 1) {
    float2 halves[2][kSize / 2];
#pragma unroll
    for (int i = 0; i < kSize; ++i) halves[i % 2][i / 2] = points[i];
    transform_in_thread(halves[0]);
    transform_in_thread(halves[1]);
#pragma unroll
    for (int k = 0; k < kSize / 2; ++k) {
      const float2 odd = turned(halves[1][k], k, kSize);
      points[k] = cuCaddf(halves[0][k], odd);
      points[k + kSize / 2] = cuCsubf(halves[0][k], odd);
    }
  }
}

/// Stockham's passes, of which each joins `kRadix` transforms of `kDone` points. The points are those of each_point(),
/// before and after. Other threads may still be reading `shared`, before and after too.
template <int kEach, unsigned kDone = 1>
__device__ void transform(float2 (&points)[kEach], float2* shared) {
  constexpr int kLeft = kEach * kBlock / kDone;
  constexpr int kRadix = kLeft < kEach ? kLeft : kEach;
  constexpr int kGroups = kEach / kRadix;
#pragma unroll
  for (int group = 0; group < kGroups; ++group) {
    float2 roots[kRadix] = {{1, 0}, root((group * kBlock + threadIdx.x) % kDone, kDone * kRadix)};
    float2 joined[kRadix];
#pragma unroll
    for (int i = 0; i < kRadix; ++i) {
      if (i > 1) roots[i] = cuCmulf(roots[i / 2], roots[i - i / 2]);
      const float2 point = points[group + i * kGroups];
      joined[i] = i == 0 || kDone == 1 ? point : cuCmulf(point, roots[i]);
    }
    transform_in_thread(joined);
#pragma unroll
    for (int i = 0; i < kRadix; ++i) points[group + i * kGroups] = joined[i];
  }
  if constexpr (kLeft > kRadix) {
    float2* first = shared + spaced(threadIdx.x / kDone * kDone * kRadix + threadIdx.x % kDone);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kEach; ++i) first[spaced(i * kDone)] = points[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kEach; ++i) points[i] = shared[spaced(threadIdx.x) + spaced(i * kBlock)];
    transform<kEach, kDone * kRadix>(points, shared);
  }
}

}  // namespace millwatch::gpu
