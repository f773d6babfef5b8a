#pragma once

#include <cmath>
#include <map>
#include <set>

#include "millwatch/v1/ingest.pb.h"
#include "pipeline/meters/calendar.hpp"
#include "pipeline/meters/units.hpp"

namespace millwatch::meters {

/// When a day or a night is off, and how many in a row raise the alarm.
struct DayRule {
  double spreads;
  double share;
  double least;
  int run;

  double limit(double expected, double spread) const {
    return std::max({spreads * spread, share * std::abs(expected), least});
  }
};

/// In kWh and kW.
struct RegisterLimits {
  /// 0 if it is not known.
  double modulus = 0;
  double max_power = INFINITY;
};

struct MeterConfig {
  /// Throws InputError.
  explicit MeterConfig(const Settings& settings);

  bool wants(const std::string& meter) const {
    return (only.empty() || only.contains(meter)) && !exclude.contains(meter);
  }
  RegisterLimits limits_of(const std::string& meter) const;

  /// For messages that do not say.
  v1::Metering::Measure measure;
  std::optional<EnergyUnit> unit;
  TemperatureUnit temperature_unit;
  bool end_stamps;
  std::optional<Duration> interval;
  bool zero_is_missing;

  /// Its name, or "".
  std::string temperature;
  std::set<std::string> only;
  std::set<std::string> exclude;
  std::size_t max_meters;
  /// By meter, or under "*".
  std::map<std::string, double> moduli;
  std::map<std::string, double> max_powers;
  Calendar calendar;

  Second lateness;
  DayRule day;
  DayRule night;
  int clear_run;
  int stuck_hours;
  int missing_hours;
  /// Meters that fall silent or stick within so many hours of the first are one incident.
  int incident_hours;
  bool list_days;
};

}  // namespace millwatch::meters
