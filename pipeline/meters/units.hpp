#pragma once

#include <optional>
#include <string_view>

namespace millwatch::meters {

struct EnergyUnit {
  /// In kWh, or in kW for a power.
  double size = 1;
  bool power = false;

  bool operator==(const EnergyUnit&) const = default;
};

/// "kWh", "MW" or "11.2 kWh", in any letter case.
std::optional<EnergyUnit> parse_energy_unit(std::string_view text);

struct TemperatureUnit {
  double freezing = 0;
  double degree = 1;
  bool operator==(const TemperatureUnit&) const = default;
};

/// "C", "°F", "degC" or "kelvin", in any letter case.
std::optional<TemperatureUnit> parse_temperature_unit(std::string_view text);

}  // namespace millwatch::meters
