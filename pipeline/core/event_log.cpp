#include "pipeline/core/event_log.hpp"

#include <algorithm>
#include <utility>

namespace millwatch {

v1::Event& EventLog::add(TimePoint time) {
  v1::Event& event = pending_.emplace_back();
  event.set_stream(stream_);
  set_time(*event.mutable_time(), time);
  return event;
}

void EventLog::trend(TimePoint time, const TrendPoint& point) {
  v1::Trend& trend = *add(time).mutable_trend();
  trend.set_name(point.name);
  trend.set_subject(point.subject);
  trend.set_value(point.value);
  if (point.limit) trend.set_limit(*point.limit);
  if (point.rows) trend.set_rows(*point.rows);
}

std::vector<v1::Event> EventLog::take() {
  std::ranges::stable_sort(pending_, {}, [](const v1::Event& event) { return time_of(event.time()); });
  for (v1::Event& event : pending_) event.set_sequence(++latest_[topic_of(event)]);
  return std::exchange(pending_, {});
}

std::string topic_of(const v1::Event& event) {
  return (event.has_alarm() ? "alarm/" : event.has_trend() ? "trend/" : "result/") + event.stream();
}

void set_time(google::protobuf::Timestamp& stamp, TimePoint time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  stamp.set_seconds(seconds.time_since_epoch().count());
  stamp.set_nanos(static_cast<std::int32_t>((time - seconds).count()));
}

TimePoint time_of(const google::protobuf::Timestamp& stamp) {
  return TimePoint{std::chrono::seconds{stamp.seconds()} + Duration{stamp.nanos()}};
}

}  // namespace millwatch
