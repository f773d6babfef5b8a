#include "pipeline/core/drops.hpp"

#include "pipeline/core/text.hpp"
#include "pipeline/core/time.hpp"

namespace millwatch {

std::string dropped_rows_text(Reason reason, std::uint64_t rows) {
  const std::string dropped = "Dropped " + count_of(rows, "row");
  if (reason == Reason::kLate) return dropped + " from behind the other data; send in time order, or raise lateness";
  if (reason == Reason::kExpired) return dropped + " from over a year before the newest reading";
  if (reason == Reason::kFuture) {
    return dropped + " from ahead of the other data or the clock; check the device's clock, or raise lateness";
  }
  return dropped + " of tags that are excluded or were not in the baseline";
}

void check_time(double ns) {
  require(ns >= static_cast<double>(to_ns(kEarliestTime)) && ns <= static_cast<double>(to_ns(kLatestTime)),
          Reason::kMalformed, "time {:.0f} is out of range; send nanoseconds since 1970, between {} and {}", ns,
          format_time(kEarliestTime), format_time(kLatestTime));
}

}  // namespace millwatch
