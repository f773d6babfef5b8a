#pragma once

#include "pipeline/core/pipeline.hpp"
#include "pipeline/meters/ledger.hpp"

namespace millwatch::meters {

/// Scores a meter's judged days in the period anew, the last four months of them at most, and changes nothing.
void describe_days(const MeterConfig& config, Ledger& ledger, int place, const std::set<Day>& stuck,
                   const Period& period, v1::View& view);

/// From the hours that the meter has.
void describe_profiles(const Calendar& calendar, const v1::Meter& meter, v1::View& view);

/// Leaves only the hours of the period.
void cut_hours(const Period& period, v1::Meter& meter);

}  // namespace millwatch::meters
