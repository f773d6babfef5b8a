#include "daemon/publish/event_text.hpp"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include "daemon/publish/baseline_text.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

std::string body_text(const v1::Event& event) {
  if (event.has_alarm()) {
    const v1::Alarm& alarm = event.alarm();
    return fmt::format("{} {}: {}", v1::Alarm::Kind_Name(alarm.kind()),
                       lower_case(v1::Alarm::Transition_Name(alarm.transition())), alarm.message());
  }
  if (event.has_trend()) {
    const v1::Trend& trend = event.trend();
    return fmt::format("{}{}{} = {:.3g}{}", trend.name(), trend.subject().empty() ? "" : " of ", trend.subject(),
                       trend.value(), trend.has_limit() ? fmt::format(" (limit {:.3g})", trend.limit()) : "");
  }
  return fmt::format("{}\n{}", fmt::join(describe_baseline(event.baseline()), " "),
                     fmt::join(describe_tags(event.baseline(), false), "\n"));
}

}  // namespace

std::string to_json(const v1::Event& event) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(event, &json, options);
  if (!status.ok()) throw std::runtime_error("cannot write an event as JSON: " + status.ToString());
  return json;
}

std::string to_text(const v1::Event& event) {
  return fmt::format("{}  {}  {}", format_time(time_of(event.time())), event.stream(), body_text(event));
}

}  // namespace millwatch
