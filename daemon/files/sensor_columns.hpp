#pragma once

#include <optional>
#include <vector>

#include "daemon/files/sensor_table.hpp"
#include "daemon/files/time_format.hpp"

namespace millwatch::files {

/// What each column is for in a table of sensor values.
struct SensorColumns {
  /// Of a long table; a wide one has none.
  std::optional<std::size_t> tag;
  std::optional<std::size_t> quality;
  std::optional<std::size_t> unit;
  /// A long table's one. In a wide table, each of these is a tag if there is a number anywhere in it.
  std::vector<std::size_t> values;
};

SensorColumns find_sensor_columns(const TableShape& shape, const Sample& sample, const TimeFormat& time,
                                  const TableOptions& options, std::string_view file, Notes& notes);

}  // namespace millwatch::files
