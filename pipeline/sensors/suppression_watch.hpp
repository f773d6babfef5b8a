#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// Runs on every sensor stream. Publishes the trend `suppressed_share`, and raises NOT_MONITORING when suppression
/// goes on for long, since a running flag that is stuck would otherwise switch off every alarm unnoticed.
StageType suppression_watch();

}  // namespace millwatch::sensors
