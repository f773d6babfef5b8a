#include "daemon/files/meters/meter_headings.hpp"

#include <algorithm>
#include <vector>

#include "daemon/files/numbers.hpp"
#include "daemon/files/wording.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/units.hpp"

namespace millwatch::files {
namespace {

constexpr std::string_view kVolumes = "m3 m³ nm3 nm³ sm3 ft3 ft³ ccf hcf mcf litres liters gal gallons";
/// Too long to be a part of a meter's name by chance.
constexpr std::string_view kForeignWords =
    "varh kvarh mvarh kvar mvar kva mva kvah mvah kv hz tco2 tco2e kgco2 kgco2e % pct btu kbtu mmbtu kj gwh gw "
    "kcal gcal volts amps gbp eur usd aud £ € $";
constexpr std::string_view kForeignInBrackets = "v a ma va var pf l kg t p pence bar pa hpa mm m/s km/h m3/h m³/h w/m2";

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

/// As written. A capital starts a word after two small letters, which leaves kWh and kVarh whole.
std::vector<std::string_view> words_of(std::string_view heading) {
  std::vector<std::string_view> words;
  std::size_t begin = 0;
  for (std::size_t i = 0; i <= heading.size(); ++i) {
    const bool gap =
        i == heading.size() || std::string_view(" _-./,:;#()[]").find(heading[i]) != std::string_view::npos;
    const bool hump = !gap && i >= begin + 2 && is_upper(heading[i]) && is_lower(heading[i - 1]) &&
                      is_lower(heading[i - 2]) && heading.substr(i) != "Wh";
    if (!gap && !hump) continue;
    if (i > begin) words.push_back(heading.substr(begin, i - begin));
    begin = gap ? i + 1 : i;
  }
  return words;
}

/// None for what is no known unit.
StatedUnit known_unit(std::string_view text) {
  const std::string lower = lower_case(text);
  const auto energy = has_digit(text) ? std::nullopt : meters::parse_energy_unit(text);
  const StatedUnit::Kind kind = energy ? (energy->power ? StatedUnit::kPower : StatedUnit::kEnergy)
                                : meters::parse_temperature_unit(text) ? StatedUnit::kTemperature
                                : is_among(lower, kVolumes)            ? StatedUnit::kVolume
                                : is_among(lower, kForeignWords)       ? StatedUnit::kForeign
                                                                       : StatedUnit::kNone;
  if (kind == StatedUnit::kNone) return {};
  // One spelling, so that files which differ only in that hold the same series.
  for (const char* usual : {"Wh", "kWh", "MWh", "W", "kW", "MW"}) {
    if (lower == lower_case(usual)) return {kind, usual};
  }
  return {kind, std::string(text)};
}

StatedUnit unit_in_brackets(std::string_view heading) {
  const std::size_t open = heading.find_last_of("([");
  if (open == std::string_view::npos) return {};
  const std::string_view text = trim(heading.substr(open + 1, heading.find_first_of(")]", open) - open - 1));
  if (is_among(lower_case(text), kForeignInBrackets)) return {StatedUnit::kForeign, std::string(text)};
  const StatedUnit unit = known_unit(text);
  const bool letter = unit.kind == StatedUnit::kTemperature && text.size() == 1;
  return letter && !says_temperature(heading) ? StatedUnit{} : unit;
}

/// "K Wh", "kW h" and "kilowatt hours", of which one word alone would be another unit.
StatedUnit unit_in_parts(std::span<const std::string_view> words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto word = [&](std::size_t at) { return at < words.size() ? lower_case(words[at]) : ""; };
    std::string name = word(i);
    const bool prefix = is_among(name, "k m") && is_among(word(i + 1), "w wh");
    if (prefix) name += word(++i);
    const bool spelled = is_among(name, "watt watts kilowatt kilowatts megawatt megawatts");
    if (spelled) name = name[0] == 'w' ? "w" : name.substr(0, 1) + "w";
    const bool hours = is_among(name, "w kw mw") && is_among(word(i + 1), "h hr hrs hour hours");
    if (prefix || hours || (spelled && (name != "w" || word(i) == "watts")))
      return known_unit(hours ? name + "h" : name);
  }
  return {};
}

/// "p/kWh", "price_per_kWh" and "kWh/m2" are no energies, but "kWh/hh" is.
bool is_rate(std::string_view heading) {
  const std::string lower = lower_case(heading);
  const auto has = [&](const char* part) { return lower.find(part) != std::string::npos; };
  return std::ranges::any_of(std::initializer_list<const char*>{"p/kwh", "c/kwh", "ct/kwh", "g/kwh", "h/m2", "h/m²"},
                             has) ||
         has_word(heading, "price rate tariff intensity");
}

}  // namespace

StatedUnit unit_in_cell(std::string_view cell) {
  if (cell.empty() || cell == "-") return {};
  StatedUnit unit = known_unit(cell);
  if (unit.kind == StatedUnit::kNone) unit = unit_in_heading(cell);
  return unit.kind != StatedUnit::kNone ? unit : StatedUnit{StatedUnit::kForeign, as_valid_text(cell, 20)};
}

StatedUnit unit_in_heading(std::string_view heading) {
  StatedUnit unit = unit_in_brackets(heading);
  const std::vector<std::string_view> words = words_of(heading);
  if (unit.kind == StatedUnit::kNone) unit = unit_in_parts(words);
  for (std::size_t i = words.size(); i-- > 0 && unit.kind == StatedUnit::kNone;) {
    const bool last = i + 1 == words.size();
    std::string_view word = words[i];
    for (const std::string_view joined : {"kwh", "mwh", "Wh"}) {
      if (word.size() <= joined.size() || !(word.ends_with(joined) || lower_case(word).ends_with(joined))) continue;
      word = word.substr(word.size() - joined.size());
      break;
    }
    if (lower_case(word) == "wh" && words[i].size() == 3) word = words[i];
    const StatedUnit found = known_unit(word);
    // Short ones are also the names of blocks, wings and meters.
    const bool sure = found.kind == StatedUnit::kTemperature   ? word.size() > 1 || (last && says_temperature(heading))
                      : found.kind == StatedUnit::kVolume      ? word.size() > 2 || (last && i > 0 && (word == "m3"))
                      : word.size() == 1 && found.is_metered() ? last && (says_power(heading) || says_reading(heading))
                                                               : word.size() > 2 || last || lower_case(word) == "kw";
    if (sure) unit = found;
  }
  return unit.is_metered() && is_rate(heading) ? StatedUnit{StatedUnit::kForeign, "a rate"} : unit;
}

bool has_word(std::string_view heading, std::string_view list) {
  return std::ranges::any_of(words_of(heading), [&](auto word) { return is_among(lower_case(word), list); });
}

std::string supply_of(std::string_view heading) {
  std::string supply;
  for (const std::string_view word : words_of(heading)) {
    const std::string lower = lower_case(word);
    if (!is_among(lower,
                  "wh kwh mwh kw mw energy power demand consumption usage use load value active import average avg "
                  "mean max interval meter read reading register cumulative index")) {
      supply += lower;
    }
  }
  return supply;
}

bool says_temperature(std::string_view heading) {
  return has_word(heading,
                  "temp temperature temperatur temperatura température tempc tempf oat drybulb airtemp "
                  "außentemperatur aussentemperatur") ||
         is_among(heading_key(heading), "tout toutdoor tair tamb t2m drybulb");
}

bool says_power(std::string_view heading) {
  return has_word(heading, "power demand leistung puissance") && !has_word(heading, "factor");
}

bool says_register(std::string_view heading) {
  return has_word(heading,
                  "register registers cumulative cumul cum accumulated index counter totaliser totalizer "
                  "zählerstand");
}

bool says_other_quantity(std::string_view heading) {
  return is_among(heading_key(heading),
                  "cost costs price tariff voltage current frequency pf powerfactor humidity relativehumidity "
                  "windspeed co2 year month day weekday dayofweek holiday latitude longitude duration "
                  "hour hourofday minute week weekend dayofyear dayofmonth quarter season isholiday isweekend") ||
         has_word(heading, "factor");
}

bool says_reading(std::string_view heading) {
  return has_word(heading,
                  "value val reading read energy consumption usage use load quantity amount volume import "
                  "export electricity gas wert verbrauch") ||
         says_power(heading) || says_register(heading);
}

bool says_start(std::string_view heading) {
  return has_word(heading, "start starting begin beginning from von beginn") ||
         is_among(heading_key(heading), "starttime startdate intervalstart periodstart");
}

bool says_end(std::string_view heading) {
  return has_word(heading, "end ending ends to until till through bis ende") ||
         is_among(heading_key(heading), "endtime enddate intervalend periodend hourending");
}

}  // namespace millwatch::files
