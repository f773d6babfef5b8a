#pragma once

#include <memory>

#include "gpu/core/stream.hpp"
#include "pipeline/images/sizer.hpp"

namespace millwatch::gpu {

/// The stream must outlive the result.
std::unique_ptr<images::Sizer> gpu_sizer(const Stream& stream);

}  // namespace millwatch::gpu
