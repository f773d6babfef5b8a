#pragma once

#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/drift/drift_model.hpp"

namespace millwatch::sensors::drift {

/// Adds what the detector can and cannot see to the baseline's report. Throws InputError if that is nothing.
void add_to_report(v1::Baseline& report, const DriftModel& model, const Row& jump_limits, const Scaling& scaling,
                   const DriftConfig& drift);

/// The part of that which a refit changes: the states that are monitored, and how closely.
void report_limits(v1::Baseline& report, const DriftModel& model, const Scaling& scaling, const DriftConfig& drift);

}  // namespace millwatch::sensors::drift
