// What a stream shows of itself, and of the time around an alarm.
#include <algorithm>

#include "millwatch/v1/views.pb.h"
#include "pipeline/core/stream.hpp"

namespace millwatch {
namespace {

using v1::Alarm;

/// Those that an alarm is decided by, or that show its effect. With none, all are shown.
std::vector<std::string> trends_behind(const Alarm& alarm) {
  switch (alarm.kind()) {
    case Alarm::GRADUAL_DRIFT:
    case Alarm::ABRUPT_CHANGE:
      return {"drift_score"};
    case Alarm::FAULT:
      return {"fault_score"};
    case Alarm::NEW_STATE:
      return {"outside_share"};
    case Alarm::STALE_TAG:
    case Alarm::FLAT_TAG_MOVED:
    case Alarm::SILENT:
    case Alarm::STUCK:
    case Alarm::REGISTER:
      return {"coverage"};
    case Alarm::DAY_HIGH:
    case Alarm::DAY_LOW:
    case Alarm::NIGHT_HIGH:
      return {"excess"};
    case Alarm::DISTRIBUTION_CHANGE:
      return {"dissimilarity", "d10", "d50", "d90"};
    case Alarm::FOULING:
      return {"stuck"};
    case Alarm::CAMERA_DARK:
    case Alarm::CAMERA_SATURATED:
    case Alarm::CAMERA_FROZEN:
      return {"brightness", "count"};
    case Alarm::GROWING_CLUSTER:
      return {"largest_cluster"};
    case Alarm::EVENT_RATE:
      return {"event_rate"};
    case Alarm::CHANNEL_LOST:
      return {"noise"};
    case Alarm::B_VALUE:
      return {"b_value"};
    case Alarm::LIMIT:
      return {alarm.causes().at(0).name()};
    default:
      return {};
  }
}

}  // namespace

/// An alarm gets twice as much time before its change as that took to be found, and as much after it.
Period Stream::period_of(const v1::ViewRequest& request) const {
  const TimePoint newest = pipeline_->progress().time.value_or(kLatestTime);
  constexpr Duration kLongest = std::chrono::years{30};
  if (request.seconds() > 0) {
    const std::chrono::duration<double> span(std::min(request.seconds(), to_seconds(kLongest)));
    return {newest - std::chrono::round<Duration>(span), kLatestTime};
  }
  const Alarm& alarm = request.alarm().alarm();
  if (!request.has_alarm() || runs_by_clock(alarm.kind())) return {kEarliestTime, kLatestTime};
  const TimePoint raised = time_of(alarm.since());
  const TimePoint began = alarm.has_began() ? std::min(time_of(alarm.began()), raised) : raised;
  const Duration span = std::min(std::max(raised - began, pipeline_->time_to_find(alarm.kind())), kLongest);
  // What people do has the clock's time, which a replayed feed is far from.
  const TimePoint last = alarm.transition() == Alarm::HANDLED ? raised : time_of(request.alarm().time());
  return {began - 2 * span, std::max(raised, std::min(last, newest)) + span};
}

v1::View Stream::view(const v1::ViewRequest& request) {
  if (request.has_tag() && kind_ != "sensors") throw InputError(results_.events.stream() + " has no tags");
  if ((request.has_meter() || request.has_ranking()) && kind_ != "meters")
    throw InputError(results_.events.stream() + " has no meters");
  v1::View view;
  view.set_stream(results_.events.stream());
  view.set_kind(std::string(kind_));
  const Period period = period_of(request);
  if (request.has_alarm()) *view.mutable_alarm() = request.alarm();
  if (request.has_alarm() || request.subject_case() == v1::ViewRequest::SUBJECT_NOT_SET) {
    digest_.describe(period, trends_behind(request.alarm().alarm()), view);
    for (v1::Series& series : *view.mutable_trends()) {
      for (const double bound : limits_.bounds_on(series.name(), series.subject())) series.add_bounds(bound);
    }
  }
  pipeline_->view(request, period, view);
  if (period.start != kEarliestTime) set_time(*view.mutable_start(), period.start);
  if (const auto newest = pipeline_->progress().time) set_time(*view.mutable_end(), std::min(*newest, period.end));
  return view;
}

}  // namespace millwatch
