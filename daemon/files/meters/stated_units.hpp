#pragma once

#include "daemon/files/meters/meter_file.hpp"

/// Units that are stated elsewhere than in a heading, or a row or column of units.
namespace millwatch::files {

/// Of energy, power, volume or reactive power, rather than a price or a share.
bool is_supply_unit(const StatedUnit& unit);

/// What the lines above a header say. Several units give kUnclear.
StatedUnit unit_in_titles(std::span<const SampleRow> titles);

/// Gives the series that have no unit the one in their name, or else in their file's title.
void take_units_from_labels(MeterContext& context);

}  // namespace millwatch::files
