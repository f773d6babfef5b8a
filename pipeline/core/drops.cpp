#include "pipeline/core/drops.hpp"

#include "pipeline/core/text.hpp"

namespace millwatch {

std::string dropped_rows_text(Reason reason, std::uint64_t rows) {
  const std::string dropped = "Dropped " + count_of(rows, "row");
  if (reason == Reason::kLate) return dropped + " from behind the other data; send in time order, or raise lateness";
  if (reason == Reason::kFuture) {
    return dropped + " from ahead of the other data or the clock; check the source's clock, or raise lateness";
  }
  return dropped + " of tags that are excluded or were not in the baseline";
}

}  // namespace millwatch
