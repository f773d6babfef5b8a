#include "pipeline/core/event_log.hpp"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <utility>

namespace millwatch {

using google::protobuf::util::TimeUtil;

v1::Event& EventLog::add(TimePoint time) {
  v1::Event& event = pending_.emplace_back();
  event.set_stream(stream_);
  set_time(*event.mutable_time(), time);
  return event;
}

void EventLog::append(std::vector<v1::Event> events) { std::ranges::move(events, std::back_inserter(pending_)); }

void EventLog::trend(TimePoint time, const TrendPoint& point) {
  v1::Trend& trend = *add(time).mutable_trend();
  trend.set_name(point.name);
  trend.set_subject(point.subject);
  trend.set_value(point.value);
  if (point.limit) trend.set_limit(*point.limit);
  if (point.rows) trend.set_rows(*point.rows);
  if (!point.unit.empty()) trend.set_unit(point.unit);
  if (point.itemised) trend.set_itemised(true);
}

std::vector<v1::Event> EventLog::take() {
  std::ranges::stable_sort(pending_, {}, [](const v1::Event& event) { return time_of(event.time()); });
  return std::exchange(pending_, {});
}

std::string topic_of(const v1::Event& event) {
  if (event.alarm().state() == v1::Alarm::SHADOW) return "shadow/" + event.stream();
  // History is bounded by topic, so a camera's frames cannot push out what people have done.
  if (event.has_action()) return "action/" + event.stream();
  return (event.has_alarm() ? "alarm/" : event.has_trend() ? "trend/" : "result/") + event.stream();
}

bool is_routine(const v1::Event& event) {
  return !event.has_alarm() && !event.has_action() && !event.has_baseline() && !event.has_selection();
}

void set_time(google::protobuf::Timestamp& stamp, TimePoint time) {
  stamp = TimeUtil::NanosecondsToTimestamp(to_ns(time));
}

TimePoint time_of(const google::protobuf::Timestamp& stamp) { return from_ns(TimeUtil::TimestampToNanoseconds(stamp)); }

}  // namespace millwatch
