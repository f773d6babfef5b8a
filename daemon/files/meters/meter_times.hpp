#pragma once

#include <set>

#include "daemon/files/meters/meter_options.hpp"
#include "daemon/files/time_format.hpp"

namespace millwatch::files {

inline bool is_dated(const Column& column) { return column.kind == CellKind::kDate || column.kind == CellKind::kStamp; }

/// Prepares the sample for find_shape(), to which "09:30 BST" and "09:30 - 10:00" are text. Returns the columns of such
/// ranges. Refuses a table with a day to a column.
std::set<std::size_t> respell_times(Sample& sample, std::string_view file);

/// As find_time_format(), but of a start and an end it takes the start, and of UTC and a local time UTC. With
/// `dates_alone`, the time of day is known from elsewhere.
TimeFormat find_meter_times(const TableShape& shape, const Sample& sample, const MeterOptions& options,
                            bool dates_alone, const std::set<std::size_t>& ranges, std::string_view file);

}  // namespace millwatch::files
