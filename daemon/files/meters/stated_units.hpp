#pragma once

#include "daemon/files/meters/meter_file.hpp"

/// Units that are stated elsewhere than in a heading, or a row or column of units.
namespace millwatch::files {

/// Of energy, power, volume or reactive power, rather than a price or a share.
bool is_supply_unit(const StatedUnit& unit);

/// What the lines above a header say. Several units, or only one that may be a part of a name, give kUnclear.
StatedUnit unit_in_titles(std::span<const SampleRow> titles);

/// Marks the columns of a wide table that have no unit beside ones that have. `unit_given` is whether a setting or a
/// title has one for them.
void mark_columns_without_unit(std::span<Form* const> forms, bool unit_given);
/// Takes the doubt from the units that the other columns of a wide table bear out, or show to be names.
void settle_unclear_units(std::span<const std::string_view> headings, std::span<Form* const> forms);

/// Gives the series that have no unit the one in their name, or else in their file's title.
void take_units_from_labels(MeterContext& context);

}  // namespace millwatch::files
