#include "daemon/files/meters/meter_clock.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

std::uint64_t key_of(Duration since_1970, Duration unit, std::uint32_t meter) {
  return std::uint64_t{meter} << 32 | static_cast<std::uint32_t>(since_1970 / unit);
}

}  // namespace

std::uint32_t& MeterClock::seen(TimePoint face, std::uint32_t meter) {
  return seen_[key_of(face.time_since_epoch() + 30s, 1min, meter)];
}

bool& MeterClock::turned(TimePoint face, std::uint32_t meter) {
  // From noon to noon, since some clocks change at midnight.
  return turned_[key_of(face.time_since_epoch() + 12h, 24h, meter)];
}

std::optional<TimePoint> MeterClock::to_utc(TimePoint face, std::uint32_t meter) {
  const LocalClock::Instants at = clock_.instants(face);
  // An interval that ends as the clocks change may be stamped by the clock before the change, or by the one after.
  const LocalClock::Instants before = ends_ ? clock_.instants(face - 1s) : at;
  if (!at.exists) return ends_ && before.exists ? std::optional(at.earlier) : std::nullopt;
  if (!at.repeated() && !before.repeated()) return at.earlier;

  ++repeated_;
  const bool again = seen(face, meter)++ > 0;
  bool& has_turned = turned(face, meter);
  // The edge that the file comes to last is not repeated if the other edge was.
  const bool last_edge = newest_first_ ? !before.repeated() : !at.repeated();
  const bool second = again || (last_edge && has_turned);
  has_turned = has_turned || again;
  const TimePoint earlier = at.repeated() ? at.earlier : before.earlier + 1s;
  return second != newest_first_ ? at.later : earlier;
}

}  // namespace millwatch::files
