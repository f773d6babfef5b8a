#pragma once

#include "pipeline/meters/kernels/window.hpp"

namespace millwatch::meters {

/// Matrix products in tiles find a few candidates for each row, whose cosines are then worked out pair by pair.
std::vector<Peers> cpu_peers(std::span<const std::vector<float>> rows, int least_shared);

}  // namespace millwatch::meters
