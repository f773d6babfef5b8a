#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Reads a camera's `background` frame into its settings, if one is named. Throws InputError.
void resolve_background(Settings& settings);

}  // namespace millwatch
