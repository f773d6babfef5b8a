#include <fmt/core.h>

#include "daemon/cli/fleet_summary.hpp"
#include "daemon/cli/meter_tables.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/publish/meter_text.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr std::uint32_t kListed = 10;

/// A daemon's stream of meters: the one that is named, or the only one.
struct FleetClient {
  explicit FleetClient(const OperatorOptions& options) : client(options.remote.control()), status(client.status()) {
    std::vector<std::string> streams = streams_named(status, options.stream);
    std::erase_if(streams,
                  [&](const std::string& name) { return status.streams().at(name).info().kind() != "meters"; });
    if (streams.empty())
      throw InputError((options.stream.empty() ? "this daemon has no" : options.stream + " is no") +
                       " stream of meters");
    if (streams.size() > 1) throw InputError("choose a stream with --stream; there are " + list_some(streams, 12));
    request.set_stream(streams[0]);
  }

  v1::Fleet operator()(const v1::MeterRequest& part) {
    v1::ControlRequest whole;
    *whole.mutable_meters() = part;
    return client.ask(whole).meters();
  }

  ControlClient client;
  v1::Status status;
  v1::MeterRequest request;
};

}  // namespace

void show_meter(const OperatorOptions& options) {
  FleetClient fleet(options);
  if (options.target.empty()) throw InputError("name a meter; `millwatch meters list` shows them");
  fleet.request.set_meter(as_utf8(options.target));
  fleet.request.set_analytics(true);
  const v1::Fleet answer = fleet(fleet.request);
  const v1::Meter& meter = answer.meters().at(0);
  if (options.json) return print_line(to_json(meter));
  print_line(fmt::format("{} to {}", format_time(time_of(answer.start())), format_time(time_of(answer.end()))));
  for (const std::string& line : describe_meter(meter)) print_wrapped(line);
  for (const v1::Event& event : fleet.status.alarms()) {
    const v1::Alarm& alarm = event.alarm();
    if (event.stream() != fleet.request.stream() || alarm.subject() != meter.name() || !alarm.active()) continue;
    print_wrapped(fmt::format("{} since {}: {}.", v1::Alarm::Kind_Name(alarm.kind()),
                              format_time(time_of(alarm.raised())), alarm.message()));
  }
}

void list_meters(const OperatorOptions& options) {
  FleetClient fleet(options);
  FleetSummary summary(options.all);
  std::uint32_t size = 0;
  fleet.request.set_analytics(!options.all && !options.json);
  read_fleet(fleet.request, options.all ? UINT32_MAX : kListed, std::ref(fleet), [&](const v1::Fleet& part) {
    size = part.size();
    if (!options.json) return summary.add(part);
    for (const v1::Meter& meter : part.meters()) print_line(to_json(meter));
  });
  if (options.json) return;
  if (size == 0) return print_line("No reading has come yet.");
  if (const std::string remark = summary.waiting_remark(); !remark.empty()) print_wrapped(remark);
  for (const std::string& line : summary.ranking()) print_line(line);
}

void export_meters(const OperatorOptions& options) {
  FleetClient fleet(options);
  MeterTables tables(options.meters, {});
  for (const v1::Event& event : fleet.client.history({"alarm/" + fleet.request.stream()})) {
    if (event.stream() == fleet.request.stream()) tables.add(event);
  }
  fleet.request.set_analytics(true);
  fleet.request.set_hours(!options.meters.hours.empty());
  std::size_t count = 0;
  read_fleet(fleet.request, UINT32_MAX, std::ref(fleet), [&](const v1::Fleet& part) {
    for (const v1::Meter& meter : part.meters()) tables.add(meter);
    count += part.meters_size();
  });
  tables.close();
  print_line(fmt::format("Wrote the results of {} to {}.", count_of(count, "meter"), options.meters.folder));
}

}  // namespace millwatch::cli
