#include "daemon/feeds/mqtt/held_values.hpp"

namespace millwatch::mqtt {
namespace {

/// A longer jump is a gap.
constexpr std::int64_t kMostRows = 1000;
/// So many rows that were filled are put right after a late sample.
constexpr std::int64_t kMostCorrected = 2;
/// Twice what a stream takes.
constexpr std::size_t kMostTags = 4096;

}  // namespace

std::int64_t HeldValues::row_of(TimePoint time) const {
  const Duration shifted = time.time_since_epoch() + interval_ / 2;
  return shifted / interval_ - (shifted % interval_ < Duration{0} ? 1 : 0);
}

/// One device whose clock is ahead must not take the rows along, or all others would be late.
void HeldValues::advance(TimePoint time, const Tick& now, Samples& out) {
  const Duration reach = std::max<Duration>(3 * interval_, std::chrono::seconds{1});
  const TimePoint current = newest_ ? newest_->first + (now.uptime - newest_->second) : now.wall + std::chrono::days{1};
  if (time > std::max(current, now.wall) + reach) return;
  if (newest_ && current > now.wall + 2 * reach && std::chrono::abs(time - now.wall) <= reach) {
    row_ = row_of(time);  // it has been following such a one
    for (auto& [tag, held] : held_) held.row = std::min(held.row, row_ - 1);
  } else if (newest_ && time < newest_->first) {
    return;
  }
  newest_ = {time, now.uptime};
  move_to(time, out);
}

void HeldValues::advance(const Tick& now, Samples& out) {
  if (newest_) move_to(newest_->first + (now.uptime - newest_->second), out);
}

void HeldValues::move_to(TimePoint time, Samples& out) {
  const std::int64_t row = row_of(time);
  if (row <= row_) return;
  const bool gap = row - std::exchange(row_, row) > kMostRows;
  for (auto& [tag, held] : held_) {
    if (gap) held.row = std::max(held.row, row_ - 1);
    fill(held, out);
  }
}

void HeldValues::hold(const Sample& sample, const std::string& origin, const Tick& now, Samples& out) {
  const auto found = held_.find(sample.tag);
  if (found == held_.end() && held_.size() >= kMostTags) return;
  // A list within one payload may be in any order.
  if (found != held_.end() && found->second.arrival == now.uptime && sample.time < found->second.sample.time) return;
  if (!sample.is_good()) return release(sample.tag);
  const std::int64_t row = row_of(sample.time);
  fill(held_[sample.tag] = {sample, origin, now.uptime,
                            row > row_ ? row_ - 1 : std::max(row, row_ - 1 - kMostCorrected)},
       out);
}

void HeldValues::fill(Held& held, Samples& out) const {
  while (held.row + 1 < row_) out.add(held.sample, TimePoint{++held.row * interval_ - interval_ / 2});
}

void HeldValues::forget(const std::string& origin, std::string_view separator) {
  const std::string below = origin + std::string(separator);
  std::erase_if(held_, [&](const auto& entry) {
    const std::string& own = entry.second.origin;
    return origin.empty() || own == origin || own.starts_with(below);
  });
}

}  // namespace millwatch::mqtt
