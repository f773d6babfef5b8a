#pragma once

#include "pipeline/sensors/faults/fault_model.hpp"
#include "pipeline/sensors/faults/fault_settings.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::faults {

/// Each adds its warnings to the report.
FaultModel fit_model(const StageContext& context, const FaultConfig& config, const Training& training,
                     const BaselineRows& rows, v1::Baseline& report);
void calibrate_model(FaultModel& model, const StageContext& context, const FaultConfig& config,
                     const Calibration& calibration, const Indices& rezeroed, v1::Baseline& report);

/// Takes in the states that have gained micro-clusters from `first` on. Their rows are gone, so each gets the
/// covariance of the nearest known state as well as that of its micro-clusters. The limits stay.
void extend_model(FaultModel& model, const Training& training, Index first);

}  // namespace millwatch::sensors::faults
