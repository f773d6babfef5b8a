#pragma once

#include <cuda_fp16.h>

#include "gpu/core/stream.hpp"

namespace millwatch::gpu {

/// Consecutive vectors on the device.
struct HalfVectors {
  const __half* values;
  int count;
};

/// Enqueues out[i * b.count + j] = a[i] . b[j] on the tensor cores, summed in fp32. They run best if `length` and
/// the counts are multiples of 8.
void dot_products(const Stream& stream, HalfVectors a, HalfVectors b, int length, float* out);

}  // namespace millwatch::gpu
