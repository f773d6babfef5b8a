#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// Runs on every sensor stream. Raises STALE_TAG for tags that the other stages cannot judge: those without a
/// good value for `stale_alarm_after`, and those that drop out in every pane of a window. Tags that fail at one
/// moment share an alarm.
StageType stale_watch();

}  // namespace millwatch::sensors
