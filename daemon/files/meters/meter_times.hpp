#pragma once

#include "daemon/files/sensor_table.hpp"
#include "daemon/files/time_format.hpp"

namespace millwatch::files {

inline bool is_dated(const Column& column) { return column.kind == CellKind::kDate || column.kind == CellKind::kStamp; }

/// As find_time_format(), but of a start and an end it takes the start.
TimeFormat find_meter_times(const TableShape& shape, const Sample& sample, const TableOptions& options, bool day_rows,
                            std::string_view file);

}  // namespace millwatch::files
