#pragma once

#include "pipeline/core/settings.hpp"

// Settings with a unit, in metres, hertz and volts. Each is none if it is not set, and throws InputError if it is
// wrong.
namespace millwatch::acoustic {

inline constexpr int kLastChannel = 65535;

std::optional<double> length_of(const Settings& settings, const Setting& setting);
std::optional<double> frequency_of(const Settings& settings, const Setting& setting);
std::optional<double> voltage_of(const Settings& settings, const Setting& setting);

struct Level {
  double value = 0;
  /// Or else in the unit of the samples.
  bool in_volts = false;
};
std::optional<Level> level_of(const Settings& settings, const Setting& setting);

/// No channel may be there twice.
std::vector<int> channels_of(const Settings& settings, const Setting& setting);

}  // namespace millwatch::acoustic
