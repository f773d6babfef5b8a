#include "pipeline/meters/meter_config.hpp"

#include <fmt/format.h>

#include "pipeline/alarms/alarm_rules.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/meter_settings.hpp"

namespace millwatch::meters {
namespace {

using v1::Metering;

std::optional<EnergyUnit> unit_of(const Settings& settings) {
  const std::string text = settings.text(kUnit);
  if (lower_case(text) == "auto") return std::nullopt;
  const auto unit = parse_energy_unit(text);
  if (!unit) throw settings.error(kUnit, fmt::format("unit is '{}'; use {}", printable(text), kUnit.expectation()));
  const std::string measure = settings.text(kMeasure);
  if (measure != "auto" && unit->power != (measure == "power")) {
    throw settings.error(kUnit, fmt::format("unit is {}, but measure is {}; use such as {}", printable(text), measure,
                                            unit->power ? "kWh" : "kW"));
  }
  return unit;
}

/// A plain number is so many of `plain`.
std::map<std::string, double> amounts_of(const Settings& settings, const Setting& setting, EnergyUnit plain) {
  std::map<std::string, double> amounts;
  for (const auto& [name, words, where] : settings.named(setting)) {
    const std::string text = fmt::to_string(fmt::join(words, ", "));
    const auto number = parse_number(text);
    const auto amount = number ? EnergyUnit{*number * plain.size, plain.power} : parse_energy_unit(text);
    if (!amount || amount->power != plain.power || amount->size <= 0 || !std::isfinite(amount->size)) {
      throw InputError(
          fmt::format("{}: {} is '{}'; use {}", where, setting.key, printable(text), setting.expectation()));
    }
    amounts[name] = amount->size;
  }
  return amounts;
}

double amount_for(const std::map<std::string, double>& amounts, const std::string& meter, double fallback) {
  auto found = amounts.find(meter);
  if (found == amounts.end()) found = amounts.find("*");
  return found == amounts.end() ? fallback : found->second;
}

int whole_hours(const Settings& settings, const Setting& setting) {
  return static_cast<int>(std::chrono::ceil<std::chrono::hours>(settings.duration(setting)).count());
}

std::set<std::string> names_of(const Settings& settings, const Setting& setting) {
  const std::vector<std::string> names = settings.list(setting);
  return {names.begin(), names.end()};
}

}  // namespace

MeterConfig::MeterConfig(const Settings& settings)
    : measure(std::map<std::string, Metering::Measure>{{"energy", Metering::ENERGY},
                                                       {"power", Metering::POWER},
                                                       {"register", Metering::REGISTER}}[settings.text(kMeasure)]),
      unit(unit_of(settings)),
      temperature_unit(parse_temperature_unit(settings.text(kTemperatureUnit)).value_or(TemperatureUnit{})),
      end_stamps(settings.text(kStamps) == "end"),
      interval(settings.has(kInterval) ? std::optional(settings.duration(kInterval)) : std::nullopt),
      zero_is_missing(settings.flag(kZeroIsMissing)),
      temperature(lower_case(settings.text(kTemperature)) == "none" ? "" : settings.text(kTemperature)),
      only(names_of(settings, kMeters)),
      exclude(names_of(settings, kExclude)),
      max_meters(settings.integer(kMaxMeters)),
      moduli(amounts_of(settings, kModulus, {unit && !unit->power ? unit->size : 1, false})),
      max_powers(amounts_of(settings, kMaxPower, {1, true})),
      calendar(settings),
      lateness(seconds_of(settings.duration(kLateness))),
      day{settings.number(kDaySpreads), settings.number(kDayShare), settings.number(kMinChange),
          static_cast<int>(settings.integer(kDayRun))},
      night{settings.number(kNightSpreads), settings.number(kNightShare), settings.number(kMinChange),
            static_cast<int>(settings.integer(kNightRun))},
      clear_run(static_cast<int>(settings.integer(kClearRun))),
      stuck_hours(whole_hours(settings, kStuckAfter)),
      missing_hours(whole_hours(settings, kMeterSilentAfter)),
      incident_hours(
          settings.has(kIncidentWindow) ? static_cast<int>(seconds_of(settings.duration(kIncidentWindow)) / kHour) : 2),
      list_days(settings.flag(kListDays)) {
  for (const auto& [name, modulus] : moduli) {
    if (std::isfinite(limits_of(name).max_power)) continue;
    throw settings.error(kModulus, "modulus needs max_power too, or every reset would pass for a rollover");
  }
}

RegisterLimits MeterConfig::limits_of(const std::string& meter) const {
  return {amount_for(moduli, meter, 0), amount_for(max_powers, meter, INFINITY)};
}

}  // namespace millwatch::meters
