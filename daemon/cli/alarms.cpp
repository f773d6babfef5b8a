#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "daemon/cli/alarm_report.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/config.hpp"
#include "daemon/config/periods.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/alarms/alarm_desk.hpp"
#include "pipeline/alarms/alarm_verbs.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

using v1::Action;
using v1::Alarm;

/// What needs an operator most comes first.
std::vector<v1::Event> current_alarms(const v1::Status& status, const std::string& stream) {
  const std::vector<std::string> streams = streams_named(status, stream);
  std::vector<v1::Event> alarms;
  std::ranges::copy_if(status.alarms(), std::back_inserter(alarms),
                       [&](const v1::Event& event) { return std::ranges::binary_search(streams, event.stream()); });
  std::ranges::stable_sort(alarms, {}, [](const v1::Event& event) {
    const Alarm& alarm = event.alarm();
    return std::tuple(!is_lit(alarm), !waits_for_ack(alarm), -alarm.priority(), time_of(alarm.raised()));
  });
  return alarms;
}

void print_alarm(const Alarm& alarm, const std::string& indent) {
  const bool quiet = is_kept_quiet(alarm);
  print_line(fmt::format("{}{}  {} {}, {}{}, raised {}", indent, alarm.id(), Alarm::Priority_Name(alarm.priority()),
                         Alarm::Kind_Name(alarm.kind()), state_text(alarm), quiet && !alarm.active() ? ", cleared" : "",
                         format_time(std::chrono::floor<std::chrono::seconds>(time_of(alarm.raised())))));
  print_wrapped(indent + "    " + alarm.message());
  if (alarm.active() && !alarm.guidance().empty()) print_wrapped(indent + "    To do: " + alarm.guidance());
  if (alarm.has_action() && !alarm.action().why().empty()) {
    print_wrapped(fmt::format("{}    {}: {}", indent, alarm.action().who(), alarm.action().why()));
  }
}

/// Alarm events, and what was done to the model and marked.
std::vector<v1::Event> history_of(ControlClient& client, const std::vector<std::string>& streams) {
  std::vector<std::string> topics;
  for (const std::string& stream : streams) {
    for (const char* kind : {"alarm/", "shadow/", "action/"}) topics.push_back(kind + stream);
  }
  std::vector<v1::Event> events = client.history(topics);
  std::erase_if(events, [&](const v1::Event& event) { return !std::ranges::binary_search(streams, event.stream()); });
  return events;
}

/// Whether `--all` and an incident take it in. An alarm that is named itself gets an answer either way.
bool takes(const Alarm& alarm, Action::Verb verb) {
  switch (verb) {
    case Action::ACK:
      return waits_for_ack(alarm);
    case Action::UNSHELVE:
      return alarm.state() == Alarm::SHELVED;
    case Action::RETURN_TO_SERVICE:
      return alarm.state() == Alarm::OUT_OF_SERVICE;
    default:
      return alarm.state() != Alarm::SHADOW && alarm.state() != Alarm::OUT_OF_SERVICE;
  }
}

void expect_known(const std::string& target, const std::vector<v1::Event>& alarms) {
  std::vector<std::string> names;
  for (const v1::Event& event : alarms) names.insert(names.end(), {event.alarm().id(), event.alarm().incident()});
  if (std::ranges::count(names, target) > 0) return;
  throw InputError(
      fmt::format("there is no alarm or incident '{}' now{}", printable(target),
                  names.empty() ? ", nor any other" : "; the nearest is '" + nearest(target, names) + "'"));
}

/// By the daemon's clock, and in the stream's zone.
TimePoint end_of_shelve(const OperatorOptions& options, const v1::Status& status, const std::string& stream) {
  if (!options.span.empty()) return time_of(status.heartbeat().time()) + duration_of("--for", options.span);
  if (options.until.empty()) throw InputError("say how long with --for, as in --for 8h, or with --until");
  const auto config = StreamConfig::from_info(stream, status.streams().at(stream).info(), options.remote.endpoint);
  return read_time(config.settings, "--until", options.until);
}

void print_by_incident(const std::vector<v1::Event>& alarms) {
  std::map<std::string, std::vector<const Alarm*>> incidents;
  for (const v1::Event& event : alarms) incidents[event.alarm().incident()].push_back(&event.alarm());
  for (const v1::Event& event : alarms) {
    const auto members = std::exchange(incidents[event.alarm().incident()], {});
    if (members.size() > 1)
      print_line(fmt::format("{}: one incident of {} alarms", event.alarm().incident(), members.size()));
    for (const Alarm* alarm : members) print_alarm(*alarm, members.size() > 1 ? "  " : "");
  }
}

}  // namespace

void list_alarms(const OperatorOptions& options) {
  const v1::Status status = options.remote.control().status();
  const std::vector<v1::Event> alarms = current_alarms(status, options.stream);
  if (options.json) {
    for (const v1::Event& event : alarms) print_line(to_json(event));
  } else {
    print_by_incident(alarms);
  }
  if (!status.troubles().empty()) throw std::runtime_error("this list may lack alarms, as a worker is out of reach");
  if (alarms.empty() && !options.json) print_line("There are no alarms.");
}

void alarm_history(const OperatorOptions& options) {
  ControlClient client = options.remote.control();
  bool any = false;
  for (const v1::Event& event : history_of(client, streams_named(client.status(), options.stream))) {
    const Alarm& alarm = event.alarm();
    const auto is_it = [&](const std::string& name) {
      return name == alarm.id() || name == alarm.incident() || name == event.action().target();
    };
    if (!options.targets.empty() && std::ranges::none_of(options.targets, is_it)) continue;
    any = true;
    const bool raised = alarm.transition() == Alarm::RAISED;
    print_line(options.json
                   ? to_json(event)
                   : to_text(event) + (raised ? fmt::format(" [{}, number {}]", alarm.id(), alarm.number()) : ""));
  }
  if (!any && !options.json)
    print_line(options.targets.empty() ? "The history has no alarms." : "The history has nothing on that.");
}

void handle_alarms(const OperatorOptions& options, Action::Verb verb) {
  if (options.targets.empty() && !options.all)
    throw InputError("name an alarm or an incident; `millwatch alarms list` shows them");
  ControlClient client = options.remote.control();
  const v1::Status status = client.status();
  const std::vector<v1::Event> alarms = current_alarms(status, options.stream);
  for (const std::string& target : options.targets) expect_known(target, alarms);

  // Each command is a commit, so those of a stream that are not named one by one go together.
  constexpr int kMostAtOnce = 20'000;
  std::vector<v1::Command> commands;
  std::map<std::string, std::size_t> open;
  for (const v1::Event& event : alarms) {
    const Alarm& alarm = event.alarm();
    const bool named = std::ranges::count(options.targets, alarm.id()) > 0;
    const bool included = options.all || std::ranges::count(options.targets, alarm.incident()) > 0;
    if (!named && !(included && takes(alarm, verb))) continue;
    if (!named && open.contains(event.stream()) && commands[open[event.stream()]].more_targets_size() < kMostAtOnce) {
      commands[open[event.stream()]].add_more_targets(alarm.id());
      continue;
    }
    if (!named) open[event.stream()] = commands.size();
    v1::Command& command = commands.emplace_back(options.command(event.stream(), verb, alarm.id()));
    if (verb == Action::SHELVE) set_time(*command.mutable_until(), end_of_shelve(options, status, event.stream()));
  }
  std::exception_ptr first_error;
  for (const v1::Command& command : commands) {
    try {
      print_line(client.command(command) + ".");
    } catch (const InputError&) {
      if (!first_error) first_error = std::current_exception();  // one that has just cleared must not hold up the rest
    }
  }
  if (first_error) std::rethrow_exception(first_error);
  if (commands.empty()) print_line("No alarm needed that.");
}

void mark_alarm(const OperatorOptions& options) {
  const std::string& id = options.target;
  const std::string verdict = lower_case(options.verdict);
  if (verdict != "true" && verdict != "nuisance") {
    throw InputError(fmt::format("'{}' is no verdict; use true or nuisance, after the alarm's id", printable(verdict)));
  }
  ControlClient client = options.remote.control();
  const std::vector<v1::Event> events = history_of(client, streams_named(client.status(), id.substr(0, id.find('/'))));
  for (const v1::Event& event : std::views::reverse(events)) {
    if (!event.has_alarm() || event.alarm().id() != id ||
        (options.number != 0 && event.alarm().number() != options.number))
      continue;
    v1::Command command =
        options.command(event.stream(), verdict == "true" ? Action::MARK_TRUE : Action::MARK_NUISANCE, id);
    command.mutable_action()->set_number(event.alarm().number());
    return print_line(client.command(command) + ".");
  }
  throw InputError(fmt::format("the history has no alarm '{}'{}; `millwatch alarms history` shows them", printable(id),
                               options.number == 0 ? "" : " with that number"));
}

void report_alarms(const OperatorOptions& options) {
  const auto last = options.span.empty() ? std::nullopt : std::optional(duration_of("--last", options.span));
  ControlClient client = options.remote.control();
  const v1::Status status = client.status();
  for (const std::string& stream : streams_named(status, options.stream)) {
    for (const std::string& line : alarm_report(status, stream, history_of(client, {stream}), last))
      print_wrapped(line);
  }
}

}  // namespace millwatch::cli
