#include "daemon/files/meters/stated_units.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/units.hpp"

namespace millwatch::files {
namespace {

/// As in "Solar 50 kW", where it belongs to a figure rather than to the readings.
bool follows_number(std::string_view text, const StatedUnit& unit) {
  const std::size_t at = lower_case(text).rfind(lower_case(unit.text));
  const std::string_view before = at == std::string::npos ? "" : trim(text.substr(0, at));
  return !before.empty() && is_digit(before.back());
}

StatedUnit unit_in_title(const SampleRow& row, std::size_t column) {
  const std::string_view text = row[column].text;
  const std::string_view value = trim(text.substr(text.find_last_of(":=") + 1));
  StatedUnit unit = value == "W" ? unit_in_cell(value) : unit_in_heading(text);
  const bool beside_number =
      row[column + 1].kind == CellKind::kNumber || (column > 0 && row[column - 1].kind == CellKind::kNumber);
  const bool figure = follows_number(text, unit) || is_number(value) || (beside_number && row.used() <= 3) ||
                      has_word(text, "capacity rated rating peak max maximum contracted subscribed");
  return is_supply_unit(unit) && !figure ? unit : StatedUnit{};
}

/// A name is less to be trusted than a heading: "North WH" may be a warehouse, and "Block (A)" is no current.
StatedUnit unit_in_name(std::string_view name) {
  StatedUnit unit = unit_in_heading(name);
  if (name.ends_with("/W")) return unit_in_cell("W");
  if (name.ends_with("/V") || name.ends_with("(V)")) return unit_in_cell("V");
  if (!is_supply_unit(unit) || (unit.kind == StatedUnit::kVolume && unit.text == "m3" && name.ends_with("/m3"))) {
    return {};
  }
  if (!unit.is_metered() || name.ends_with(')') || name.ends_with(']')) return unit;
  const bool spelled = unit.text.size() > 2 || (name.find(unit.text) != std::string_view::npos && unit.text != "MW") ||
                       name.ends_with(fmt::format("_{}", lower_case(unit.text))) ||
                       name.ends_with(fmt::format("/{}", unit.text));
  if (unit.text != "kWh" && (!spelled || follows_number(name, unit))) unit.kind = StatedUnit::kUnclear;
  return unit;
}

}  // namespace

bool is_supply_unit(const StatedUnit& unit) {
  return unit.is_metered() || unit.kind == StatedUnit::kVolume ||
         (unit.kind == StatedUnit::kForeign && lower_case(unit.text).find("va") != std::string::npos);
}

StatedUnit unit_in_titles(std::span<const SampleRow> titles) {
  StatedUnit found;
  for (const SampleRow& row : titles) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const StatedUnit unit = unit_in_title(row, i);
      if (unit.kind == StatedUnit::kNone || unit == found) continue;
      if (found.kind != StatedUnit::kNone) return {StatedUnit::kUnclear, found.text + " or " + unit.text};
      found = unit;
    }
  }
  return found;
}

void take_units_from_labels(MeterContext& context) {
  SeriesList& list = context.series;
  const MeterOptions& options = context.options;
  const std::string temperature = lower_case(options.temperature);
  for (Series& series : list.all()) {
    Form form = list.form(series);
    const std::string& name = list.name(series);
    if (form.unit.kind != StatedUnit::kNone || form.temperature || form.doubted || says_temperature(name) ||
        lower_case(name) == temperature) {
      continue;
    }
    if (!form.column && !form.lone) {
      const std::string_view channel = std::string_view(name).substr(name.rfind('/') + 1);
      form.unit = unit_in_name(name);
      form.doubted = form.unit.kind == StatedUnit::kNone && says_other_quantity(channel);
      form.power = form.power || is_among(heading_key(channel), "power demand activepower");
    }
    if (form.unit.kind == StatedUnit::kNone && form.title.kind != StatedUnit::kNone && !form.doubted) {
      // A title may be about something else, so the setting overrules it.
      const bool used = options.unit == "auto";
      if (used) form.unit = form.title;
      if (form.title.is_metered() &&
          meters::parse_energy_unit(options.unit) != meters::parse_energy_unit(form.title.text)) {
        context.notes.add("title unit",
                          fmt::format("The lines above the header of {} give the unit as {}{}.", series.place.file,
                                      form.title.text, used ? "" : ", but unit is " + options.unit));
      }
    }
    if (form.unit.kind == StatedUnit::kUnclear && options.unit != "auto") form.unit = {};
    series.form = list.add_form(form);
  }
}

}  // namespace millwatch::files
