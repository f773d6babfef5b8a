#pragma once

#include "pipeline/sensors/input_history.hpp"

namespace millwatch::sensors {

/// The sensors' part of a view that has its model: the tags that are asked for or that an alarm names, or else the
/// names of all and the operating states. The monitor may be null. Throws InputError.
Drawing view_sensors(const v1::ViewRequest& request, const Period& period, const TagIndex& tags,
                     const InputHistory& history, const Monitor* monitor, v1::View& view);

}  // namespace millwatch::sensors
