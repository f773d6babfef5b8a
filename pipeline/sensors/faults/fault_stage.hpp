#pragma once

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::faults {

/// Scores each row as it comes against its operating state's model (docs/faults.md).
/// Output: FAULT, and the trend `fault_score`; with PCA, `t2` and `q` too. Memory: the models and a block of rows.
StageType stage_type();

}  // namespace millwatch::sensors::faults
