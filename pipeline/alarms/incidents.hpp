#pragma once

#include "pipeline/core/event_log.hpp"

namespace millwatch {

/// Whether an alarm that is being raised has the same cause as one of its stream that is active.
inline bool same_incident(const v1::Alarm& active, const v1::Alarm& raised, Duration window) {
  const auto is = [](const v1::Alarm& alarm, auto... kinds) { return ((alarm.kind() == kinds) || ...); };
  if (is(active, v1::Alarm::STREAM_SILENT)) return is(raised, v1::Alarm::STALE_TAG, v1::Alarm::NOT_MONITORING);
  if (is(raised, v1::Alarm::NOT_MONITORING)) return is(active, v1::Alarm::STALE_TAG, v1::Alarm::NEW_STATE);
  // It stands for months, and its tags are no diagnosis.
  if (is(active, v1::Alarm::BASELINE_OUTGROWN)) return false;
  if (!active.causes().empty() && !raised.causes().empty() && active.causes(0).name() == raised.causes(0).name())
    return true;
  return active.kind() == raised.kind() &&
         std::chrono::abs(time_of(raised.since()) - time_of(active.since())) <= window;
}

}  // namespace millwatch
