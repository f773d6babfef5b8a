#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "daemon/files/local_clock.hpp"

namespace millwatch::files {

/// Turns the local stamps of one file into UTC. A meter's first row with a repeated clock time is the earlier instant
/// and any further one the later, or the reverse in a file that has the newest first.
class MeterClock {
 public:
  MeterClock(const std::string& zone, bool newest_first, bool ends)
      : clock_(zone, newest_first), newest_first_(newest_first), ends_(ends) {}

  /// None if the clock never showed it. `meter` is a small number.
  std::optional<TimePoint> to_utc(TimePoint face, std::uint32_t meter);
  TimePoint first_instant(TimePoint face) { return clock_.instants(face).earlier; }
  std::uint64_t repeated() const { return repeated_; }

 private:
  /// How often the meter has had this face value before.
  std::uint32_t& seen(TimePoint face, std::uint32_t meter);
  /// Whether any of the meter's clock times has come twice on that day.
  bool& turned(TimePoint face, std::uint32_t meter);

  LocalClock clock_;
  bool newest_first_;
  bool ends_;
  std::unordered_map<std::uint64_t, std::uint32_t> seen_;
  std::unordered_map<std::uint64_t, bool> turned_;
  std::uint64_t repeated_ = 0;
};

}  // namespace millwatch::files
