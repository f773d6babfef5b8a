#pragma once

#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/baseline/states.hpp"

namespace millwatch::sensors {

/// What was learned from the rows before the slot `end`, and the verdict on them. Stages add to it.
v1::Baseline report_on(const BaselineRows& rows, std::int64_t end, const Scaling& scaling, const Training& training,
                       const SensorConfig& config);

v1::LearnedTag& entry_for(const Tag& tag, v1::Baseline& report);

/// Sets the number of rows, and each state's share of them.
void count_rows(v1::Baseline& report, const Training& training);

}  // namespace millwatch::sensors
