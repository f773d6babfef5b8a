// What a stream shows of itself, and of the time around an alarm.
#include <algorithm>

#include "millwatch/v1/views.pb.h"
#include "pipeline/core/stream.hpp"

namespace millwatch {
namespace {

using v1::Alarm;

/// Those that an alarm is decided by, or that show its effect. Without a list, all are shown.
std::optional<std::vector<std::string>> trends_behind(const Alarm& alarm) {
  using Names = std::vector<std::string>;
  switch (alarm.kind()) {
    case Alarm::GRADUAL_DRIFT:
    case Alarm::ABRUPT_CHANGE:
      // A lasting jump has no state, and is found without the score.
      return alarm.subject().empty() ? Names() : Names{"drift_score"};
    case Alarm::FAULT:
      // Its trend has only the highest score of each hop, which would put the fault at the wrong time.
      return Names();
    case Alarm::NEW_STATE:
      return Names{"outside_share"};
    case Alarm::STALE_TAG:
    case Alarm::FLAT_TAG_MOVED:
      return Names{"coverage"};
    case Alarm::SILENT:
    case Alarm::STUCK:
    case Alarm::REGISTER:
      return Names{"valid_share"};
    case Alarm::DAY_HIGH:
    case Alarm::DAY_LOW:
    case Alarm::NIGHT_HIGH:
      return Names{"excess"};
    case Alarm::DISTRIBUTION_CHANGE:
      return Names{"dissimilarity", "d10", "d50", "d90"};
    case Alarm::FOULING:
      return Names{"stuck"};
    case Alarm::CAMERA_DARK:
    case Alarm::CAMERA_SATURATED:
    case Alarm::CAMERA_FROZEN:
      return Names{"brightness", "count"};
    case Alarm::GROWING_CLUSTER:
      return Names{"largest_cluster"};
    case Alarm::EVENT_RATE:
      return Names{"event_rate"};
    case Alarm::CHANNEL_LOST:
      return Names{"noise"};
    case Alarm::B_VALUE:
      return Names{"b_value"};
    case Alarm::LIMIT:
      return Names{alarm.causes().at(0).name()};
    default:
      return std::nullopt;
  }
}

std::string excerpt_of(const Sketch& sketch) try {
  v1::View whole = sketch();
  v1::View excerpt;
  excerpt.set_as_it_was(true);
  excerpt.mutable_tags()->Swap(whole.mutable_tags());
  excerpt.mutable_in_alarm()->Swap(whole.mutable_in_alarm());
  *excerpt.mutable_model()->mutable_baseline()->mutable_tags() = whole.model().baseline().tags();
  return excerpt.SerializeAsString();
} catch (const std::exception&) {
  return "";  // a plot must not stop the monitoring, and whoever asks for this one is told what fails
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
  const TimePoint raised = time_of(alarm.raised());
  const TimePoint began = alarm.has_began() ? std::min(time_of(alarm.began()), raised) : raised;
  const Duration span = std::min(std::max(raised - began, pipeline_->time_to_find(alarm.kind())), kLongest);
  return {began - 2 * span, std::max(raised, std::min(time_of(request.alarm().time()), newest)) + span};
}

Sketch Stream::sketch(const v1::ViewRequest& request) {
  keep_excerpt();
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
  if (request.has_alarm() || request.has_tag()) digest_.describe_spells(period, view);
  Drawing drawing = pipeline_->view(request, period, view);
  if (const std::string* excerpt =
          request.has_alarm() && request.seconds() == 0 ? excerpts_.find(request.alarm()) : nullptr) {
    drawing = {};
    view.clear_in_alarm();
    view.mutable_model()->mutable_baseline()->clear_tags();
    view.MergeFromString(*excerpt);
  }
  if (period.start != kEarliestTime) set_time(*view.mutable_start(), period.start);
  if (const auto newest = pipeline_->progress().time) set_time(*view.mutable_end(), std::min(*newest, period.end));
  return [view = std::move(view), drawing = std::move(drawing)] {
    v1::View whole = view;
    if (drawing) drawing(whole);
    return whole;
  };
}

v1::View Stream::view(const v1::ViewRequest& request) { return sketch(request)(); }

bool Stream::work_ahead() {
  keep_excerpt();
  return pipeline_->work_ahead();
}

void Stream::await_excerpt(const v1::Event& event) {
  const Alarm& alarm = event.alarm();
  if (kind_ != "sensors" || !is_news_of_alarm(event) || alarm.causes().empty() || alarm.kind() == Alarm::LIMIT) return;
  v1::ViewRequest request;
  *request.mutable_alarm() = event;
  excerpts_.await(event, period_of(request).end);
}

/// One at a time, so that a flood of alarms holds up no message for long.
void Stream::take_excerpt() {
  std::optional<v1::Event> alarm = excerpts_.take_due(pipeline_->progress().judged.value_or(kEarliestTime));
  if (!alarm) return;
  v1::ViewRequest request;
  *request.mutable_alarm() = *std::move(alarm);
  const auto excerpt = std::make_shared<std::string>();
  auto finish = crew_.hand_off([excerpt, whole = sketch(request)] { *excerpt = excerpt_of(whole); });
  undrawn_ = {request.alarm(), excerpt, std::move(finish)};
}

void Stream::keep_excerpt() {
  if (!undrawn_) return;
  const auto [alarm, excerpt, finish] = *std::exchange(undrawn_, std::nullopt);
  finish();
  if (!excerpt->empty()) excerpts_.keep(alarm, std::move(*excerpt));
}

bool is_news_of_alarm(const v1::Event& event) {
  return event.alarm().transition() == Alarm::RAISED || event.alarm().transition() == Alarm::CHANGED;
}

}  // namespace millwatch
