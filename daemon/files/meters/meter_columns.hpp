#pragma once

#include <optional>
#include <vector>

#include "daemon/files/meters/day_columns.hpp"
#include "daemon/files/meters/series_list.hpp"
#include "daemon/files/sensor_columns.hpp"

namespace millwatch::files {

/// What each column is for in a table of meters.
struct MeterColumns {
  /// Together they name the row's meter. A wide table has none.
  std::vector<std::size_t> names;
  /// A name is written only in the first of its rows.
  bool names_carry = false;
  std::optional<std::size_t> unit;
  std::optional<std::size_t> multiplier;
  /// A wide table's series, a day's periods, or what a long table has for each meter.
  std::vector<ValueColumn> values;
  /// Beside the meters of a long table.
  std::vector<std::size_t> temperatures;
};

/// `temperature` is the setting. The columns in `taken` have a role already.
MeterColumns find_meter_columns(const TableShape& shape, const Sample& sample, const TimeFormat& time,
                                const std::optional<DayColumns>& day, std::span<const std::size_t> taken,
                                const TableOptions& options, std::string_view temperature, std::string_view file,
                                Notes& notes);

/// By its heading and any row of units.
Form form_of(const Column& column);

}  // namespace millwatch::files
