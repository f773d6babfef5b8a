#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Looks up the zone and reads the holidays of a stream of meters. Throws InputError.
void resolve_meters(Settings& settings);

}  // namespace millwatch
