#include "daemon/publish/event_text.hpp"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

std::string some_of(const google::protobuf::RepeatedPtrField<std::string>& names) {
  return list_some(std::vector(names.begin(), names.end()));
}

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
  return fmt::format("{}", fmt::join(describe(event.baseline()), " "));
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

std::vector<std::string> describe(const v1::Baseline& baseline) {
  std::vector<std::string> states;
  for (const auto& state : baseline.states()) {
    states.push_back(fmt::format("{} ({:.0f}%{})", state.name(), 100 * state.share(),
                                 state.monitored() ? "" : "; known, but too rare to monitor"));
  }
  std::vector lines{
      fmt::format("Learned {} from {}, {} to {}.", count_of(baseline.watched_tags_size(), "tag"),
                  count_of(baseline.rows(), "row"), format_time(time_of(baseline.start())),
                  format_time(time_of(baseline.end()))),
      states.size() == 1 ? "One operating state." : fmt::format("Operating states: {}.", list_some(states, 12))};
  if (!baseline.flat_tags().empty()) {
    lines.push_back(fmt::format("Constant, so watched only for moving: {}.", some_of(baseline.flat_tags())));
  }
  if (!baseline.empty_tags().empty()) {
    lines.push_back(fmt::format("Without data, so not watched: {}.", some_of(baseline.empty_tags())));
  }
  for (const std::string& warning : baseline.warnings()) lines.push_back("Warning: " + warning);
  return lines;
}

}  // namespace millwatch
