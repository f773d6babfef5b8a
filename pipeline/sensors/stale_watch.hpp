#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// Runs on every sensor stream. Raises STALE_TAG for tags that the other stages cannot judge: those without a
/// good value for `stale_alarm_after`, those that drop out in every pane of a window, and those that are frozen.
/// Tags that fail together share an alarm.
StageType stale_watch();

}  // namespace millwatch::sensors
