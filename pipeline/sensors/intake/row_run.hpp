#pragma once

#include "pipeline/core/readings.hpp"

namespace millwatch::sensors {

/// The grid's rows for slots that follow each other: one from the grid's own memory, or many that are read from
/// where they lie in a message, as copying them would cost more than all else that the host does with them.
class RowRun {
 public:
  RowRun(std::int64_t slot, std::span<const double> row) : slot_(slot), width_(row.size()), row_(row.data()) {}
  /// Some of a message's rows. `places` has the message's column for each of the grid's, or -1.
  RowRun(std::int64_t slot, const Readings& readings, std::size_t first, std::size_t count, std::span<const int> places)
      : slot_(slot),
        size_(count),
        width_(places.size()),
        readings_(&readings),
        first_row_(first),
        places_(places.data()) {}

  /// Of the first row.
  std::int64_t slot() const { return slot_; }
  std::size_t size() const { return size_; }
  std::size_t width() const { return width_; }
  RowRun part(std::size_t first, std::size_t count) const;

  /// Where a column lies, for read().
  int place_of(std::size_t column) const {
    return column >= width_ ? -1 : places_ != nullptr ? places_[column] : static_cast<int>(column);
  }
  void places_of(std::span<const std::uint32_t> columns, std::span<int> places) const;
  /// NaN stands for no value.
  void read(std::size_t row, std::span<const int> places, std::span<double> out) const;
  /// Within the width.
  void read(std::size_t row, std::size_t first_column, std::span<double> out) const;

 private:
  std::int64_t slot_;
  std::size_t size_ = 1;
  std::size_t width_;
  const double* row_ = nullptr;
  const Readings* readings_ = nullptr;
  std::size_t first_row_ = 0;
  const int* places_ = nullptr;
};

}  // namespace millwatch::sensors
