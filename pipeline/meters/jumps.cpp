#include "pipeline/meters/jumps.hpp"

namespace millwatch::meters {
namespace {

/// A supplier's batch with the wrong year is shorter than this.
constexpr Second kConvincingSpan = 3 * kDay;
/// A longer jump is likelier to be a wrong year than a gap.
constexpr Second kLongestLikelyGap = 100 * kDay;

/// How long after this one the meter's next reading may start.
Second longest_step(const Account& account, const Reading& reading) {
  const Second pace = reading.length > 0 ? reading.length : account.read_step();
  return pace == 0 ? kLongestLikelyGap : std::max(2 * kDay, std::min(pace, kLongestLikelyGap) * 3 / 2);
}

std::size_t count_fleet(const Ledger& ledger) {
  std::size_t fleet = 0;
  for (int place = 0; place < ledger.places(); ++place)
    fleet += ledger[place].wanted && ledger[place].heard > ledger.reach.newest - kWeek ? 1 : 0;
  return fleet;
}

}  // namespace

void Jumps::Jump::add_start(Second start) {
  starts.insert(start);
  if (starts.size() > 3) starts.erase(std::next(starts.begin()));
}

void Jumps::Jump::absorb(Jump other) {
  if (meters.size() < other.meters.size()) meters.swap(other.meters);
  meters.merge(other.meters);
  for (const Second start : other.starts) add_start(start);
  reach = std::max(reach, other.reach);
  due = due || other.due;
}

Second Jumps::witness(const Ledger& ledger, int place, const Reading& reading) {
  if (jumps_.empty()) fleet_ = count_fleet(ledger);
  auto next = jumps_.upper_bound(reading.start);
  const bool follows_on = next != jumps_.begin() && std::prev(next)->second.reach >= reading.start;
  auto& [first, jump] = *(follows_on ? std::prev(next) : jumps_.try_emplace(next, reading.start));
  jump.meters.insert(place);
  jump.add_start(reading.start);
  jump.reach = std::max(jump.reach, reading.start + longest_step(ledger[place], reading));
  jump.due = jump.due || ledger[place].is_due(reading.start);
  for (; next != jumps_.end() && next->first <= jump.reach; next = jumps_.erase(next))
    jump.absorb(std::move(next->second));
  return is_confirmed(ledger, jump, kFlowing) ? first : kNever;
}

Second Jumps::first_confirmed(const Ledger& ledger, Feed feed) const {
  for (const auto& [first, jump] : jumps_) {
    if (is_confirmed(ledger, jump, feed)) return first;
  }
  return kNever;
}

bool Jumps::is_confirmed(const Ledger& ledger, const Jump& jump, Feed feed) const {
  if (feed != kFlowing && jump.due) return true;
  const Second gap = *jump.starts.begin() - ledger.reach.newest;
  const Second span = *jump.starts.rbegin() - *jump.starts.begin();
  const bool likely = gap <= kLongestLikelyGap;
  const bool convincing = jump.starts.size() > 2 && span >= std::min(gap, kConvincingSpan);
  if (2 * jump.meters.size() < fleet_)
    return convincing && ((likely && span >= kWeek) || (feed != kFlowing && gap <= kWeek));
  return convincing || (feed == kEnded && (gap <= kWeek || (likely && span > 0)));
}

}  // namespace millwatch::meters
