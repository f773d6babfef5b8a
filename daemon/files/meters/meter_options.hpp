#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/files/sensor_table.hpp"

namespace millwatch::files {

inline constexpr Duration kShortestInterval = std::chrono::minutes{1};
/// A longer one makes no valid hour.
inline constexpr Duration kLongestInHours = std::chrono::minutes{90};
inline constexpr Duration kLongestInterval = std::chrono::days{400};

/// The stream settings of the same names (docs/meter-files.md).
struct MeterOptions {
  TableOptions table{.interval = std::chrono::hours{1}};
  std::string readings = "auto";
  std::string unit = "auto";
  std::string stamps = "auto";
  std::optional<Duration> interval;
  bool zero_is_missing = false;
  std::string temperature;
  std::string temperature_unit = "auto";
  std::vector<std::string> meters;
  std::vector<std::string> exclude;
  std::string meter_name;
  std::string file_zone;
  bool has_modulus = false;
  /// Without `temperature`, take the series that looks like one.
  bool pick_temperature = false;
};

}  // namespace millwatch::files
