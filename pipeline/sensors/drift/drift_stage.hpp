#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// The stage `drift` (docs/drift.md).
/// In: panes. Out, once a hop: the trends of scores and dissimilarity, and the alarms GRADUAL_DRIFT, ABRUPT_CHANGE
/// and NEW_STATE. Memory: the model, and one window of micro-cluster means.
StageType stage_type();

}  // namespace millwatch::sensors::drift
