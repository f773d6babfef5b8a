#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// The stage `drift` (docs/drift.md).
/// In: panes. Out, once a hop: the trends of scores, coverage and dissimilarity, and the alarms GRADUAL_DRIFT,
/// ABRUPT_CHANGE, NEW_STATE, NOT_MONITORING and BASELINE_OUTGROWN.
/// Memory: the model, one window of micro-clusters, and two of samples.
StageType stage_type();

}  // namespace millwatch::sensors::drift
