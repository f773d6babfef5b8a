#pragma once

#include <memory>

#include "gpu/core/stream.hpp"
#include "pipeline/sensors/birch.hpp"

namespace millwatch::gpu {

/// The stream must outlive the result.
std::unique_ptr<sensors::Birch> gpu_birch(const Stream& stream, const sensors::BirchShape& shape);

}  // namespace millwatch::gpu
