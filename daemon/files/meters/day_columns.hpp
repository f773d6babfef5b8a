#pragma once

#include <optional>
#include <vector>

#include "daemon/files/table_shape.hpp"
#include "pipeline/core/time.hpp"

namespace millwatch::files {

/// The columns of a table that has a day to a row.
struct DayColumns {
  /// From midnight on. Numbered ones may run an hour past the usual day.
  std::vector<std::size_t> columns;
  Duration length{};
  /// They count the periods since midnight, rather than name clock times.
  bool numbered = false;

  std::size_t usual_count() const { return std::chrono::days{1} / length; }
};

/// Looks for a header of periods above rows of dates. If there is one, it prepares the sample for find_shape(), to
/// which such headings would look like data, and the rows of days when the clocks change like broken ones.
std::optional<DayColumns> find_day_columns(Sample& sample, std::string_view file);

}  // namespace millwatch::files
