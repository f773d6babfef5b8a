#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "daemon/files/temp_file.hpp"
#include "pipeline/core/time.hpp"

namespace millwatch::files {

/// Puts rows of `width` numbers in time order, keeping the order of equal times. Rows go to a temporary file in
/// sorted runs of `memory_bytes`, which are merged as they are read.
class RowSorter {
 public:
  struct Row {
    TimePoint time;
    std::span<const double> values;
  };

  explicit RowSorter(std::size_t width, std::size_t memory_bytes = std::size_t{16} << 20);

  void add(TimePoint time, std::span<const double> values);
  /// Starts reading from the earliest row, as often as wanted. No rows may be added afterwards.
  void rewind();
  /// Valid until the next call.
  std::optional<Row> next();

 private:
  /// Offsets count doubles. A stored row is the bits of its time, then its values.
  struct Run {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t unread = 0;
    std::vector<double> loaded;
    std::size_t head = 0;
  };
  /// A time, then the number of its run or row, which keeps equal times in order.
  using Key = std::pair<std::int64_t, std::size_t>;

  void spill();
  void offer_head(std::size_t run);

  std::size_t stride_;
  std::size_t most_rows_;
  std::vector<double> pending_;
  TempFile file_;
  std::vector<Run> runs_;
  std::priority_queue<Key, std::vector<Key>, std::greater<>> heads_;
  /// The run that gave the latest row.
  std::optional<std::size_t> taken_;
};

}  // namespace millwatch::files
