#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// Runs on every sensor stream. Raises FLAT_TAG_MOVED when a flat tag has been off its value for half a window.
/// A tag whose role was only guessed gets one such notice, since it may be a relay that the baseline never saw switch.
StageType flat_watch();

}  // namespace millwatch::sensors
