#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

/// What the headings and units of a file of meters say.
namespace millwatch::files {

struct StatedUnit {
  enum Kind { kNone, kEnergy, kPower, kTemperature, kVolume, kForeign, kUnclear };

  Kind kind = kNone;
  std::string text;

  bool is_metered() const { return kind == kEnergy || kind == kPower; }
  auto operator<=>(const StatedUnit&) const = default;
};

/// A unit among the words of a heading, a name or a title.
struct UnitMention {
  enum Trust {
    /// More likely a part of a name: "Watts Building", "North WH".
    kDoubtful,
    /// Where a unit belongs, but it needs other columns to bear it out: "Block (W)", "Flat 3 MW".
    kPossible,
    kSure
  };

  StatedUnit unit;
  Trust trust = kSure;
  std::string written;
  /// The 50 of "Solar 50 kW".
  std::string figure;
};

UnitMention find_unit(std::string_view text);
/// Of a cell that is meant to hold a unit, so that an unknown one is foreign.
StatedUnit unit_in_cell(std::string_view cell);
/// "Usage_kWh", "Main (Wh)", "temp_c". Not "Block C". One that may be a part of a name is kUnclear.
StatedUnit unit_in_heading(std::string_view heading);

/// As written. A capital starts a word after two small letters, which leaves kWh and kVarh whole.
std::vector<std::string_view> words_of(std::string_view heading);
/// Whether a word of the heading is in a list such as "start from". "StartTime" and "start_time" have two words.
bool has_word(std::string_view heading, std::string_view list);

/// Whether it has no other words than those, numbers, and ones such as "mean" or "total".
bool has_only_words(std::string_view heading, std::string_view list);

/// What is left of a heading without its unit and the words for a quantity: "Gym demand (kW)" gives "gym".
std::string supply_of(std::string_view heading);

/// "Wing" or "Block", which a letter after them tells from others.
bool says_place(std::string_view heading);
bool says_temperature(std::string_view heading);
/// "Outside temp" or "temp_out", but not "Temp Office".
bool is_plainly_temperature(std::string_view heading);
bool says_power(std::string_view heading);
bool says_register(std::string_view heading);
/// "Cost" or "Voltage", which no meter is likely to be called.
bool says_other_quantity(std::string_view heading);
/// "Consumption", "Value", "energy_kWh".
bool says_reading(std::string_view heading);
bool says_start(std::string_view heading);
bool says_end(std::string_view heading);

}  // namespace millwatch::files
