#pragma once

#include "gpu/core/stream.hpp"
#include "pipeline/meters/kernels/window.hpp"

namespace millwatch::gpu {

/// The stream must outlive it.
std::unique_ptr<meters::Window> gpu_window(const Stream& stream, int hours);

}  // namespace millwatch::gpu
