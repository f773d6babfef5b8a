#pragma once

#include "pipeline/acoustic/burst.hpp"

namespace millwatch::acoustic {

/// Gives each burst that has passed the filter its position, or a flag that says why none can be trusted.
void place(Locator& locator, std::span<Burst> bursts, const AcousticConfig& config);

}  // namespace millwatch::acoustic
