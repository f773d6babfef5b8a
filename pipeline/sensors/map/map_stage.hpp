#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::map {

/// Trains a self-organising map on the baseline, and places each live row on it (docs/map.md).
/// Output: the map in the baseline's report, and for each hop a path and the trend `quantisation_error`. No alarms.
StageType stage_type();

}  // namespace millwatch::sensors::map
