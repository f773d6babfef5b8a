#pragma once

#include "daemon/files/meters/meter_file.hpp"

/// What is decided for each series once all have their histories, in this order. Each refuses to guess.
namespace millwatch::files {

/// Picks the meters and the temperature, and gives each its measure and its unit in `units`. Returns the name under
/// which the temperature is sent, or "".
std::string choose_series(MeterContext& context, NameList& units);
/// Turns the energies that count up into registers.
void find_registers(MeterContext& context);
void settle_intervals(MeterContext& context);
/// Refuses two meters that have been taken for one.
void check_clashes(MeterContext& context);

}  // namespace millwatch::files
