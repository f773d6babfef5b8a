#pragma once

#include <compare>
#include <string>
#include <string_view>

/// What the headings and units of a file of meters say.
namespace millwatch::files {

struct StatedUnit {
  enum Kind { kNone, kEnergy, kPower, kTemperature, kVolume, kForeign, kUnclear };

  Kind kind = kNone;
  std::string text;

  bool is_metered() const { return kind == kEnergy || kind == kPower; }
  auto operator<=>(const StatedUnit&) const = default;
};

/// Of a cell that is meant to hold a unit, so that an unknown one is foreign.
StatedUnit unit_in_cell(std::string_view cell);
/// "Usage_kWh", "Main (Wh)", "temp_c". Not "Block C".
StatedUnit unit_in_heading(std::string_view heading);

/// Whether a word of the heading is in a list such as "start from". "StartTime" and "start_time" have two words.
bool has_word(std::string_view heading, std::string_view list);

/// What is left of a heading without its unit and the words for a quantity: "Gym demand (kW)" gives "gym".
std::string supply_of(std::string_view heading);

bool says_temperature(std::string_view heading);
bool says_power(std::string_view heading);
bool says_register(std::string_view heading);
/// "Cost" or "Voltage", which no meter is likely to be called.
bool says_other_quantity(std::string_view heading);
/// "Consumption", "Value", "energy_kWh".
bool says_reading(std::string_view heading);
bool says_start(std::string_view heading);
bool says_end(std::string_view heading);

}  // namespace millwatch::files
