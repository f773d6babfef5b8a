#include "pipeline/meters/units.hpp"

#include <array>
#include <cmath>
#include <string>

#include "pipeline/core/quantity.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::meters {
namespace {

constexpr std::array<Unit, 7> kEnergies{{{"Wh", 1e-3},
                                         {"kWh", 1},
                                         {"MWh", 1e3},
                                         {"MJ", 1 / 3.6},
                                         {"GJ", 1e3 / 3.6},
                                         {"therm", 29.3071},
                                         {"therms", 29.3071}}};
constexpr std::array<Unit, 3> kPowers{{{"W", 1e-3}, {"kW", 1}, {"MW", 1e3}}};

}  // namespace

std::optional<EnergyUnit> parse_energy_unit(std::string_view text) {
  text = trim(text);
  const std::string amount = (text.find_first_of("0123456789.") == 0 ? "" : "1") + std::string(text);
  const auto energy = parse_quantity(amount, kEnergies);
  const auto size = energy ? energy : parse_quantity(amount, kPowers);
  if (!size || !std::isnormal(*size)) return std::nullopt;
  return EnergyUnit{*size, !energy};
}

std::optional<TemperatureUnit> parse_temperature_unit(std::string_view text) {
  std::string name = lower_case(trim(text));
  for (const std::string_view degrees : {"°", "º", "degrees", "deg"}) {
    if (name.starts_with(degrees)) name = std::string(trim(std::string_view(name).substr(degrees.size())));
  }
  if (name == "c" || name == "celsius") return TemperatureUnit{};
  if (name == "f" || name == "fahrenheit") return TemperatureUnit{32, 5.0 / 9};
  if (name == "k" || name == "kelvin") return TemperatureUnit{273.15, 1};
  return std::nullopt;
}

}  // namespace millwatch::meters
