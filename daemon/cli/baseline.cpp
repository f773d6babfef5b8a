#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <iostream>
#include <sstream>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/config.hpp"
#include "daemon/feeds/file_feed.hpp"
#include "daemon/publish/baseline_text.hpp"
#include "daemon/publish/control_server.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/publish/selection_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/alarms/alarm_rules.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

using v1::Action;

constexpr std::size_t kRoomForCommand = 4096;

std::string stream_of(const OperatorOptions& options, const v1::Status& status) {
  auto streams = streams_named(status, options.stream);
  const auto has_no_model = [&](const std::string& stream) {
    const std::string& kind = status.streams().at(stream).info().kind();
    return kind == "acoustic" || kind == "meters";
  };
  if (!std::ranges::all_of(streams, has_no_model)) std::erase_if(streams, has_no_model);
  if (streams.size() == 1) return streams[0];
  throw InputError(fmt::format("name the stream with --stream; there are {}", list_some(streams, 12)));
}

v1::ModelStatus model_of(ControlClient& client, const std::string& stream) {
  v1::ControlRequest request;
  request.mutable_model()->set_stream(stream);
  return client.ask(request).model();
}

void print_model(const v1::ModelStatus& model, bool all) {
  const auto list = [&](const auto& names) {
    return list_some(std::vector(names.begin(), names.end()), all ? SIZE_MAX : 12);
  };
  print_line(fmt::format("{}: {}", model.stream(),
                         !model.has_baseline()
                             ? (model.has_progress() ? "learning" : "monitoring; it needs no baseline")
                         : model.has_progress() ? "monitoring, and relearning"
                                                : "monitoring"));
  if (model.has_progress())
    print_wrapped(fmt::format("  {:.0f}% of the baseline is in. {}.", 100 * model.progress(), model.outlook()));
  if (model.has_selection()) {
    print_line(fmt::format("  At {}, {}", format_time(time_of(model.selection().time())),
                           describe_proposal(model.selection())));
  }
  if (!model.has_baseline()) return;
  for (const std::string& line : describe_baseline(model.baseline())) print_wrapped("  " + line);
  for (const std::string& line : describe_tags(model.baseline(), all)) print_wrapped("  " + line);
  if (!model.new_tags().empty())
    print_wrapped("  Not watched until a relearn, as the baseline lacked them: " + list(model.new_tags()));
  if (!model.dropped_tags().empty())
    print_wrapped("  No longer watched, by tags or exclude: " + list(model.dropped_tags()));
  for (const auto& point : model.zero_points()) {
    print_line(point.has_offset()
                   ? fmt::format("  {} has a new zero point: {} is taken off its values.", point.tag(),
                                 rough_amount(point.offset()))
                   : fmt::format("  {} is not judged while its new zero point is measured.", point.tag()));
  }
  if (!model.changes().empty()) print_wrapped("  rollback would undo " + model.changes(0) + ".");
}

std::string upload(const OperatorOptions& options, ControlClient& client, StreamConfig stream) {
  for (const std::string& assignment : options.assignments) stream.assign_for_reading(assignment);
  const auto files = open_files(stream, options.files);
  files->limit(kLargestRequest - kRoomForCommand);
  v1::Command command = options.command(stream.name, Action::RELEARN);
  v1::Upload& part = *command.mutable_upload();
  part.set_id(new_run_id());
  for (ProgressBar bar; files->next(); bar.show(files->share_read())) {
    *part.mutable_header() = files->header();
    part.set_frame(files->frame().data(), files->frame().size());
    client.command(command);
    part.set_part(part.part() + 1);
  }
  for (const std::string& note : files->notes()) spdlog::info("{}", note);
  files->expect_all_read();
  part.clear_header();
  part.clear_frame();
  part.set_last(true);
  return client.command(command);
}

bool confirmed() {
  if (isatty(STDIN_FILENO) == 0) throw InputError("nothing has changed; add --yes to accept this");
  std::cerr << "Accept it? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  return lower_case(trim(answer)).starts_with('y');
}

}  // namespace

void show_baseline(const OperatorOptions& options) {
  ControlClient client = options.remote.control();
  for (const std::string& stream : streams_named(client.status(), options.stream)) {
    const v1::ModelStatus model = model_of(client, stream);
    options.json ? print_line(to_json(model)) : print_model(model, options.all);
  }
}

void relearn(const OperatorOptions& options) {
  ControlClient client = options.remote.control();
  const v1::Status status = client.status();
  const std::string stream = stream_of(options, status);
  if (!options.files.empty()) {
    print_wrapped(upload(options, client,
                         StreamConfig::from_info(stream, status.streams().at(stream).info(), options.remote.endpoint)) +
                  ".");
    for (const std::string& line : describe_baseline(model_of(client, stream).baseline())) print_wrapped(line);
    return;
  }
  print_wrapped(client.command(options.command(stream, Action::RELEARN)) + ".");
  std::vector<std::string> standing;
  for (const v1::Event& event : status.alarms()) {
    if (event.stream() == stream && event.alarm().active() && !runs_by_clock(event.alarm().kind()))
      standing.push_back(event.alarm().id());
  }
  if (!standing.empty())
    print_wrapped("What lasts of these alarms will be learned as healthy: " + list_some(standing) + ".");
}

void accept_state(const OperatorOptions& options) {
  ControlClient client = options.remote.control();
  v1::Command command = options.command(stream_of(options, client.status()), Action::ACCEPT, options.target);
  command.set_preview(true);
  std::istringstream lines(client.command(command));
  for (std::string line; std::getline(lines, line);) print_wrapped(line);
  if (!options.yes && !confirmed()) return print_line("Nothing has changed.");
  command.set_preview(false);
  print_wrapped(client.command(command) + ".");
}

void change_model(const OperatorOptions& options, Action::Verb verb) {
  ControlClient client = options.remote.control();
  print_wrapped(client.command(options.command(stream_of(options, client.status()), verb, options.target)) + ".");
}

}  // namespace millwatch::cli
