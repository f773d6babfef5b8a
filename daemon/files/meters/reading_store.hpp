#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "daemon/files/row_sorter.hpp"

namespace millwatch::files {

struct Reading {
  TimePoint time;
  std::uint32_t series = 0;
  /// NaN if it is missing.
  double value = 0;
  /// Zero while it is not known.
  Duration length{};
  bool estimate = false;
};

/// Puts the readings of all files in time order, on disk. Equal times keep their order.
class ReadingStore {
 public:
  /// Values at one time. Those of a wide table stay together, which takes a quarter of the room and far less work.
  struct Row {
    TimePoint time;
    std::span<const std::uint32_t> series;
    std::span<const double> values;
    Duration length{};
    bool estimate = false;
  };

  void add(const Reading& reading);
  /// The series of the rows that follow.
  void set_columns(std::vector<std::uint32_t> series);
  void add_row(TimePoint time, std::span<const double> values);

  /// Empty unless all rows have the same.
  std::span<const std::uint32_t> common_columns() const;
  /// Starts reading from the earliest, as often as wanted. Nothing may be added afterwards.
  void rewind();
  /// Valid until the next call; null at the end.
  const Row* next();

 private:
  /// Files that follow each other and have the same columns, or single readings.
  struct Lane {
    std::vector<std::uint32_t> columns;
    RowSorter sorter;
    std::optional<RowSorter::Row> head;
  };

  std::deque<Lane> lanes_;
  std::vector<std::uint32_t> columns_;
  bool in_lane_ = false;
  Lane* taken_ = nullptr;
  Row row_;
  std::uint32_t single_ = 0;
};

}  // namespace millwatch::files
