#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/files/stamps.hpp"
#include "daemon/files/table_shape.hpp"

namespace millwatch::files {

/// Where a table keeps its times, and how it writes them.
struct TimeFormat {
  enum class Form { kNone, kText, kEpoch, kSerial };

  Form form = Form::kNone;
  std::size_t column = 0;
  /// The time of day, if it is apart from the date: a clock, then any AM, PM or offset.
  std::vector<std::size_t> clock_columns;
  Duration epoch_unit{};
  /// Judging by the start of the file.
  bool newest_first = false;
  /// Rewrites a time that does not read as it is, or every time if `respell_all`.
  std::function<std::string(std::string_view written, Place place)> respell;
  bool respell_all = false;

  bool uses(std::size_t index) const;
};

/// `setting` is time_column. Refuses to guess between columns, or at numbers that could be a counter or elapsed time.
TimeFormat find_time_format(const TableShape& shape, const Sample& sample, std::string_view setting,
                            std::string_view file);

}  // namespace millwatch::files
