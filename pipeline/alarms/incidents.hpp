#pragma once

#include <algorithm>

#include "pipeline/core/event_log.hpp"

namespace millwatch {

/// A FAULT that names so many tags is in the process, not in one sensor or its twin, and may show in any.
inline constexpr int kSpreadTags = 3;

inline bool share_a_tag(const v1::Alarm& one, const v1::Alarm& other) {
  return std::ranges::any_of(other.causes(), [&](const v1::Cause& cause) {
    return std::ranges::count(one.causes(), cause.name(), &v1::Cause::name) > 0;
  });
}

/// Drift answers hops later, when a short FAULT may have cleared. `ended` is that one's last event.
inline bool is_echo(const v1::Event& ended, const v1::Alarm& raised) {
  using v1::Alarm;
  return ended.alarm().kind() == Alarm::FAULT &&
         (raised.kind() == Alarm::ABRUPT_CHANGE || raised.kind() == Alarm::GRADUAL_DRIFT) &&
         std::chrono::abs(time_of(raised.raised()) - time_of(ended.time())) <= std::chrono::days{1} &&
         share_a_tag(ended.alarm(), raised);
}

/// Whether another alarm has seen the same as a FAULT.
inline bool explains(const v1::Alarm& fault, const v1::Alarm& other) {
  using v1::Alarm;
  if (fault.kind() != Alarm::FAULT || fault.causes().empty()) return false;
  if (other.kind() == Alarm::NEW_STATE) return true;
  if (other.kind() != Alarm::ABRUPT_CHANGE && other.kind() != Alarm::GRADUAL_DRIFT && other.kind() != Alarm::FAULT)
    return false;
  return fault.causes_size() >= kSpreadTags || share_a_tag(fault, other);
}

/// Whether an alarm that is being raised has the same cause as one of its stream that is active.
inline bool same_incident(const v1::Alarm& active, const v1::Alarm& raised, Duration window) {
  const auto is = [](const v1::Alarm& alarm, auto... kinds) { return ((alarm.kind() == kinds) || ...); };
  if (is(active, v1::Alarm::STREAM_SILENT, v1::Alarm::LINK_LOST))
    return is(raised, v1::Alarm::STALE_TAG, v1::Alarm::NOT_MONITORING);
  if (is(raised, v1::Alarm::NOT_MONITORING)) {
    return is(active, v1::Alarm::STALE_TAG, v1::Alarm::NEW_STATE, v1::Alarm::FAULT);
  }
  if (explains(active, raised) || (!is(active, v1::Alarm::FAULT) && explains(raised, active))) return true;
  // It stands for months, and its tags are no diagnosis.
  if (is(active, v1::Alarm::BASELINE_OUTGROWN)) return is(raised, v1::Alarm::BASELINE_OUTGROWN);
  if (!active.causes().empty() && !raised.causes().empty() && active.causes(0).name() == raised.causes(0).name())
    return true;
  return active.kind() == raised.kind() &&
         std::chrono::abs(time_of(raised.raised()) - time_of(active.raised())) <= window;
}

}  // namespace millwatch
