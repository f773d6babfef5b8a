#pragma once

#include "pipeline/sensors/drift/evidence.hpp"

namespace millwatch::sensors::drift {

/// Per tag: how far it moved over the baseline, scaled, if it did so steadily; else 0. Such a drift would be learned
/// as healthy. `held_out` is by state and pane.
Row find_creep(const std::vector<std::vector<Evidence>>& held_out, int panes, const FactorModel& model);

}  // namespace millwatch::sensors::drift
