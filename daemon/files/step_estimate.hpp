#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pipeline/core/time.hpp"

namespace millwatch::files {

/// The median time from one row of a series to its next, in constant memory. Repeated times do not count.
class StepEstimate {
 public:
  StepEstimate();

  /// `series` is a small number. Times may rise or fall. `value` is a hash of what the row holds.
  void add(TimePoint time, std::uint32_t series, std::size_t value);
  /// Exact for regular rows, with or without gaps. For jittery ones, the roundest duration near the median.
  std::optional<Duration> step() const;
  /// How many rows had the same time as the one before in their series, but another value.
  std::uint64_t clashes() const { return clashes_; }

 private:
  /// Steps within 2% of each other.
  struct Bucket {
    std::uint64_t count = 0;
    Duration least = Duration::max();
    Duration most{};
  };

  struct Last {
    TimePoint time;
    std::size_t value;
  };

  std::vector<std::optional<Last>> last_;
  std::vector<Bucket> buckets_;
  std::uint64_t count_ = 0;
  std::uint64_t clashes_ = 0;
};

}  // namespace millwatch::files
