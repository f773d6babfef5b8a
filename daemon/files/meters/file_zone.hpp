#pragma once

#include <optional>
#include <span>
#include <string>

#include "daemon/files/fields.hpp"
#include "daemon/files/meters/meter_options.hpp"
#include "daemon/files/meters/zone_labels.hpp"
#include "daemon/files/time_format.hpp"

namespace millwatch::files {

/// The column that gives each row's zone or offset.
std::optional<std::size_t> find_zone_column(const TableShape& shape, const TimeFormat& time);

/// The clock of a table's times that have no offset: file_zone, or what the file states, or else zone.
class FileZone {
 public:
  FileZone() = default;
  FileZone(const TableShape& shape, std::span<const SampleRow> titles, const TimeFormat& time, bool day_rows,
           const MeterOptions& options, Place header, Notes& notes);

  const std::string& name() const { return name_; }
  /// None if name() applies to the row.
  std::optional<Duration> offset_of(const Fields& fields, Place place) {
    if (column_ && fields[*column_] != cell_) read_cell(fields[*column_], place);
    return offset_;
  }

 private:
  /// False if they say nothing of the clock.
  bool take_labels(std::span<const ZoneLabel> labels, const MeterOptions& options, Place header, Notes& notes);
  void read_cell(std::string_view cell, Place place);

  std::string name_;
  std::optional<Duration> offset_;
  bool day_rows_ = false;
  std::optional<std::size_t> column_;
  /// The latest of that column.
  std::string cell_;
};

}  // namespace millwatch::files
