#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Reads the `sensors` table into an acoustic stream's settings, and checks those on files. Throws InputError.
void resolve_acoustic(Settings& settings);

}  // namespace millwatch
