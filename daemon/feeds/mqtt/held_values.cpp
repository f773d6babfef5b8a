#include "daemon/feeds/mqtt/held_values.hpp"

namespace millwatch::mqtt {
namespace {

/// A clock that is further ahead is wrong, and must not take the other tags along.
constexpr Duration kMostAhead = std::chrono::minutes{1};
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

void HeldValues::advance(TimePoint time, const Tick& now, Samples& out) {
  if (time > now.wall + kMostAhead || (newest_ && time < newest_->first)) return;
  newest_ = {time, now.uptime};
  move_to(time, out);
}

void HeldValues::advance(const Tick& now, Samples& out) {
  if (newest_) move_to(std::min(newest_->first + (now.uptime - newest_->second), now.wall), out);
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

void HeldValues::hold(const Sample& sample, const std::string& origin, Samples& out) {
  const auto found = held_.find(sample.tag);
  if (found == held_.end() ? held_.size() >= kMostTags : sample.time < found->second.sample.time) return;
  if (!sample.is_good() || row_of(sample.time) > row_) {
    held_.erase(sample.tag);
    return;
  }
  fill(held_[sample.tag] = {sample, origin, std::max(row_of(sample.time), row_ - 1 - kMostCorrected)}, out);
}

void HeldValues::fill(Held& held, Samples& out) const {
  while (held.row + 1 < row_) out.add(held.sample, TimePoint{++held.row * interval_ - interval_ / 2});
}

void HeldValues::forget(const std::string& origin) {
  std::erase_if(held_, [&](const auto& entry) {
    const std::string& own = entry.second.origin;
    return origin.empty() || (own.starts_with(origin) && (own.size() == origin.size() || own[origin.size()] == '/'));
  });
}

}  // namespace millwatch::mqtt
