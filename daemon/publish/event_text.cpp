#include "daemon/publish/event_text.hpp"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <utf8.h>

#include "daemon/publish/baseline_text.hpp"
#include "daemon/publish/burst_text.hpp"
#include "daemon/publish/meter_text.hpp"
#include "daemon/publish/selection_text.hpp"
#include "pipeline/alarms/alarm_verbs.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

std::string signature(const v1::Action& action) {
  return fmt::format("by {}{}", action.who(), action.why().empty() ? "" : ": " + action.why());
}

std::string alarm_text(const v1::Alarm& alarm) {
  const std::string kind = v1::Alarm::Kind_Name(alarm.kind());
  if (alarm.has_action()) {
    std::string verb = lower_case(v1::Action::Verb_Name(alarm.action().verb()));
    std::ranges::replace(verb, '_', ' ');
    return fmt::format("{} {} is {} ({} {})", kind, alarm.id(), state_text(alarm), verb, signature(alarm.action()));
  }
  const bool sounds = alarm.state() == v1::Alarm::UNACKNOWLEDGED;
  const bool plain =
      sounds || alarm.state() == v1::Alarm::RETURNED_UNACKNOWLEDGED || alarm.state() == v1::Alarm::NORMAL;
  return fmt::format("{} {}{}: {}{}", kind, lower_case(v1::Alarm::Transition_Name(alarm.transition())),
                     plain ? "" : " (" + state_text(alarm) + ")", alarm.message(),
                     sounds && !alarm.guidance().empty() ? ". To do: " + alarm.guidance() : "");
}

std::string frame_text(const v1::Frame& frame) {
  return fmt::format(
      "frame{}{}: {}{}{}", frame.name().empty() ? "" : " ", printable(frame.name()),
      count_of(frame.count(), "particle"), frame.has_d50() ? ", D50 " + rough_amount(frame.d50(), frame.unit()) : "",
      frame.condition() == v1::Frame::GOOD ? ""
                                           : " (" + lower_case(v1::Frame::Condition_Name(frame.condition())) + ")");
}

std::string describe_path(const v1::MapPath& path) {
  const auto place = [](const v1::MapPath::Step& step) { return fmt::format("({}, {})", step.x(), step.y()); };
  if (path.steps().empty()) return "no path over the map";
  return fmt::format("path over the map from {} to {}, in {}", place(path.steps(0)), place(*path.steps().rbegin()),
                     count_of(path.steps_size() - 1, "step"));
}

std::string body_text(const v1::Event& event) {
  if (event.has_frame()) return frame_text(event.frame());
  if (event.has_burst()) return burst_text(event.burst());
  if (event.has_hit()) return hit_text(event.hit());
  if (event.has_cluster()) return cluster_text(event.cluster());
  if (event.has_meter_day()) return meter_day_text(event.meter_day());
  if (event.has_meter()) return describe_meter(event.meter())[0];
  if (event.has_distribution()) return describe_sizes(event.distribution());
  if (event.has_selection()) return describe_proposal(event.selection());
  if (event.has_path()) return describe_path(event.path());
  if (event.has_alarm()) return alarm_text(event.alarm());
  if (event.has_action()) {
    return fmt::format("{} {} ({})", v1::Action::Verb_Name(event.action().verb()), event.action().message(),
                       signature(event.action()));
  }
  if (event.has_trend()) {
    const v1::Trend& trend = event.trend();
    return fmt::format("{}{}{} = {:.3g}{}", trend.name(), trend.subject().empty() ? "" : " of ", trend.subject(),
                       trend.value(), trend.has_limit() ? fmt::format(" (limit {:.3g})", trend.limit()) : "");
  }
  std::string text = fmt::to_string(fmt::join(describe_baseline(event.baseline()), " "));
  for (const std::string& line : describe_tags(event.baseline(), false)) text += "\n" + line;
  return text;
}

}  // namespace

std::string to_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) throw std::runtime_error("cannot write an event as JSON: " + status.ToString());
  return json;
}

std::string csv_text(const std::string& text) {
  std::string cell = "\"";
  for (std::size_t i = 0; i < text.size(); ++i) {
    // A spreadsheet that expects another separator starts a cell after these too, in spite of the quotes.
    if (i == 0 || std::string_view(";\t\r\n").find(text[i - 1]) != std::string_view::npos) {
      const std::size_t first = text.find_first_not_of(i == 0 ? " \t\r\n" : " \"", i);
      if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos)
        cell += '\'';
    }
    cell.append(text[i] == '"' ? 2 : 1, text[i]);
  }
  return cell + '"';
}

std::string as_utf8(std::string_view text) { return utf8::replace_invalid(text); }

std::string to_text(const v1::Event& event) {
  const TimePoint time = time_of(event.time());
  const bool by_clock =
      event.has_action() || event.has_selection() || event.alarm().has_action() || runs_by_clock(event.alarm().kind());
  const TimePoint shown = by_clock ? std::chrono::floor<std::chrono::seconds>(time) : time;
  return fmt::format("{}  {}  {}", format_time(shown), event.stream(), body_text(event));
}

}  // namespace millwatch
