#include "daemon/files/local_clock.hpp"

#include <date/tz.h>
#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/wording.hpp"
#include "pipeline/core/errors.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {

using namespace std::chrono_literals;

const date::time_zone* find_zone(const std::string& name) {
  if (lower_case(name) == "utc") return nullptr;
  std::vector<std::string> names;
  for (const date::time_zone& zone : date::get_tzdb().zones) {
    if (zone.name() == name) return &zone;
    names.push_back(zone.name());
  }
  const auto city = std::ranges::find_if(names, [&](const auto& n) { return n.ends_with("/" + name); });
  throw InputError(fmt::format("zone {} is unknown; use UTC or a name from the tz database, such as {}",
                               in_quotes(name), city != names.end() ? *city : nearest(name, names)));
}

LocalClock::LocalClock(const std::string& zone, bool newest_first)
    : zone_(find_zone(zone)), trend_(newest_first ? -3 : 3) {}

TimePoint LocalClock::convert(TimePoint face_value, std::uint32_t series) {
  if (series >= paces_.size()) paces_.resize(series + 1);
  Pace& pace = paces_[series];
  const Instants found = instants(face_value);
  repeated_ += found.repeated() ? 1 : 0;
  skipped_ += found.exists ? 0 : 1;
  const TimePoint time = found.repeated() ? choose(found.earlier, found.later, pace) : found.earlier;

  if (pace.last && time != *pace.last) {
    pace.step = std::chrono::abs(time - *pace.last);
    trend_ += time > *pace.last ? 1 : -1;
  }
  previous_ = pace.last = time;
  return time;
}

LocalClock::Instants LocalClock::look_up(TimePoint face_value) {
  const auto info = zone_->get_info(date::local_seconds{floor<std::chrono::seconds>(face_value.time_since_epoch())});
  const TimePoint before_change = face_value - info.first.offset;
  if (info.result == date::local_info::ambiguous) return {before_change, face_value - info.second.offset};
  if (info.result == date::local_info::nonexistent) return {before_change, before_change, false};
  // No offset and no change of offset is over a day. The ends of the first and last period do not fit a TimePoint.
  offset_ = info.first.offset;
  plain_from_ = std::max(info.first.begin, floor<std::chrono::seconds>(kEarliestTime)) + 48h;
  plain_until_ = std::min(info.first.end, floor<std::chrono::seconds>(kLatestTime)) - 48h;
  return {before_change, before_change};
}

TimePoint LocalClock::choose(TimePoint earlier, TimePoint later, const Pace& pace) const {
  constexpr Duration kJitter = 1min;
  const int direction = trend_ >= 0 ? 1 : -1;
  // Hourly rows show the second pass only by giving the same time again. For faster ones that is a duplicate.
  const bool hourly = pace.step >= later - earlier - kJitter;
  const auto keeps_order = [&](TimePoint time) {
    return (!previous_ || direction * (time - *previous_) > -kJitter) && !(hourly && time == pace.last);
  };
  const TimePoint first = direction > 0 ? earlier : later;
  const TimePoint second = direction > 0 ? later : earlier;
  return keeps_order(first) || !keeps_order(second) ? first : second;
}

}  // namespace millwatch::files
