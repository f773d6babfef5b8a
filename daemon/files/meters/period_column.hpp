#pragma once

#include <map>
#include <optional>

#include "daemon/files/meters/meter_clock.hpp"
#include "daemon/files/meters/meter_options.hpp"
#include "daemon/files/table_shape.hpp"

namespace millwatch::files {

/// A column that numbers the hours or periods of the date beside it.
class PeriodColumn {
 public:
  static std::optional<PeriodColumn> find(const TableShape& shape, const Sample& sample);

  std::size_t column() const { return column_; }
  /// None if the cell is no small whole number.
  static std::optional<int> number_in(std::string_view cell);
  void observe(TimePoint date, int number);
  /// Works out how long the periods are and which is the first, or asks.
  void settle(const MeterOptions& options, Place header, Notes& notes);

  /// Periods that are numbered from 1 are stamped with their ends, which suits a register too.
  bool ends() const { return first_ == 1; }
  /// None if the day has no such period.
  std::optional<TimePoint> time_of(TimePoint date, int number, MeterClock& clock, std::uint32_t meter) const;

 private:
  PeriodColumn(std::size_t column, std::string heading) : column_(column), heading_(std::move(heading)) {}
  bool counts_hours() const;

  std::size_t column_;
  std::string heading_;
  std::map<TimePoint, int> highest_;
  bool has_zero_ = false;
  int first_ = 1;
  Duration length_{};
};

}  // namespace millwatch::files
