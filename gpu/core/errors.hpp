#pragma once

#include <cuda_runtime.h>

#include <string>

#include "pipeline/core/errors.hpp"

namespace millwatch::gpu {

/// `action` completes "cannot ...".
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch on this thread would be blamed too
  throw DeviceError(std::string("CUDA cannot ") + action + ": " + cudaGetErrorString(status));
}

}  // namespace millwatch::gpu
