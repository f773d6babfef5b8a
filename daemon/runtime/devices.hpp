#pragma once

#include <memory>
#include <string_view>

#include "pipeline/core/backend.hpp"

namespace millwatch {

/// Loads the GPU module. Throws DeviceError, with the reason, if there is no driver, module or card.
std::unique_ptr<Backend> gpu_backend();

/// `device` is "cpu", "gpu" or "auto", which takes the GPU if there is one, for all but small work. Logs the choice.
std::unique_ptr<Backend> choose_backend(std::string_view device);

}  // namespace millwatch
