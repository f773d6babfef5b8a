#pragma once

#include <optional>
#include <vector>

#include "daemon/files/sensor_table.hpp"
#include "daemon/files/time_format.hpp"

namespace millwatch::files {

struct ValueColumn {
  std::size_t column = 0;
  std::optional<std::size_t> quality;
};

/// What each column is for in a table of sensor values.
struct SensorColumns {
  /// Of a long table; a wide one has none.
  std::optional<std::size_t> tag;
  /// Those that go before `tag` in a name of several parts.
  std::vector<std::size_t> prefixes;
  /// Those that have no role.
  std::vector<std::size_t> spare;
  std::optional<std::size_t> unit;
  /// A long table's one. In a wide table, each of these is a tag if there is a number anywhere in it.
  std::vector<ValueColumn> values;
};

/// Such as "Value", which names no tag.
bool is_value_heading(std::string_view heading);

SensorColumns find_sensor_columns(const TableShape& shape, const Sample& sample, const TimeFormat& time,
                                  const TableOptions& options, std::string_view file, Notes& notes);

}  // namespace millwatch::files
