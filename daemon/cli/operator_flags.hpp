#pragma once

#include <pwd.h>
#include <unistd.h>

#include "daemon/cli/flags.hpp"

namespace millwatch::cli {

/// Declares the commands with which people act on a running daemon.
class OperatorFlags {
 public:
  explicit OperatorFlags(CLI::App& app) {
    const passwd* user = getpwuid(getuid());
    options_.who = user != nullptr ? user->pw_name : "user " + std::to_string(getuid());
    add_alarms(*app.add_subcommand("alarms", "See and handle a running daemon's alarms")->require_subcommand(1));
    add_baseline(
        *app.add_subcommand("baseline", "See and change what a running daemon has learned")->require_subcommand(1));
    add_meters(*app.add_subcommand("meters", "Ask a running daemon about its meters")->require_subcommand(1));

    CLI::App& command = query(app, "reload", "Have a running daemon read its settings again, as SIGHUP does", reload);
    command.add_option("--as", options_.who, "Who you are, for the history")->capture_default_str();
    command.add_option("--discard", options_.targets, "Let the new settings discard this stream's model")
        ->type_name("STREAM");
  }

 private:
  using Run = std::function<void(const OperatorOptions&)>;

  CLI::App& query(CLI::App& parent, const char* name, const char* help, const Run& run) {
    CLI::App& command = *parent.add_subcommand(name, help);
    add_control(command, options_.remote);
    return *command.callback([this, run] { run(options_); });
  }

  CLI::App& order(CLI::App& parent, const char* name, const char* help, const Run& run) {
    CLI::App& command = query(parent, name, help, run);
    command.add_option("--as", options_.who, "Who you are, for the history")->capture_default_str();
    command.add_option("--why", options_.why, "The reason, for the history");
    return command;
  }

  void add_stream(CLI::App& command, const char* help) {
    command.add_option("--stream", options_.stream, help)->type_name("NAME");
  }

  CLI::App& alarm_order(CLI::App& alarms, const char* name, const char* help, v1::Action::Verb verb) {
    CLI::App& command = order(alarms, name, help, [verb](const auto& options) { handle_alarms(options, verb); });
    command.add_option("ID", options_.targets, "Alarms or incidents, as `alarms list` names them");
    return command;
  }

  void add_alarms(CLI::App& alarms) {
    using v1::Action;
    CLI::App& list = query(alarms, "list", "The current alarms, by incident", list_alarms);
    CLI::App& history = query(alarms, "history", "What has happened, and who did what and why", alarm_history);
    history.add_option("ID", options_.targets, "Only these alarms or incidents");
    CLI::App& ack = alarm_order(alarms, "ack", "Acknowledge", Action::ACK);
    ack.add_flag("--all", options_.all, "Every alarm that waits for it");
    CLI::App& shelve = alarm_order(alarms, "shelve", "Keep quiet for a time", Action::SHELVE);
    auto* span = shelve.add_option("--for", options_.span, "How long, such as 8h");
    shelve.add_option("--until", options_.until, "Or until when, in the stream's zone")->excludes(span);
    alarm_order(alarms, "unshelve", "End that early", Action::UNSHELVE);
    alarm_order(alarms, "take-out-of-service", "Keep quiet until further notice", Action::TAKE_OUT_OF_SERVICE);
    alarm_order(alarms, "return-to-service", "End that", Action::RETURN_TO_SERVICE);
    CLI::App& mark = order(alarms, "mark", "Say whether an alarm was true or a nuisance", mark_alarm);
    mark.add_option("ID", options_.target, "The alarm, as `alarms history` names it")->required();
    mark.add_option("VERDICT", options_.verdict, "true or nuisance")->required();
    mark.add_option("--number", options_.number, "An earlier alarm with that id, by its number in the history");
    CLI::App& report = query(alarms, "report", "Rates, nuisances and standing alarms", report_alarms);
    report.add_option("--last", options_.span, "Only this much of the latest time, such as 7d");

    for (CLI::App* command : {&list, &history, &ack, &report}) add_stream(*command, "Only this stream");
    for (CLI::App* command : {&list, &history})
      command->add_flag("--json", options_.json, "Print each event as a line of JSON");
  }

  void add_baseline(CLI::App& baseline) {
    using v1::Action;
    CLI::App& show = query(baseline, "show", "States, tags and progress", show_baseline);
    show.add_flag("--all", options_.all, "List every tag");
    show.add_flag("--json", options_.json, "Print a line of JSON for each stream");
    CLI::App& learn = order(
        baseline, "relearn", "Learn anew from the data to come, or from a file",
        [this](const auto& options) { cancel_ ? change_model(options, Action::CANCEL_RELEARN) : relearn(options); });
    auto* file =
        learn.add_option("--file", options_.files, "A healthy export or image, or a folder of them; may be repeated")
            ->allow_extra_args(false);
    add_assignments(learn, options_.assignments, "How to read that, where it differs from the stream's settings");
    learn.add_flag("--cancel", cancel_, "Call off a relearn that is under way")->excludes(file);
    CLI::App& accept = order(baseline, "accept", "Make the new state that the plant is in a known one", accept_state);
    accept.add_option("NAME", options_.target, "What to call the state")->required();
    accept.add_flag("--yes", options_.yes, "Do not ask, after showing what that absorbs");
    CLI::App& rezero = order(baseline, "rezero", "Give a replaced transmitter a new zero point",
                             [](const auto& options) { change_model(options, Action::REZERO); });
    rezero.add_option("TAG", options_.target, "The transmitter's tag")->required();
    CLI::App& rollback = order(baseline, "rollback", "Undo the last relearn, accept or rezero",
                               [](const auto& options) { change_model(options, Action::ROLLBACK); });
    add_stream(show, "Only this stream");
    for (CLI::App* command : {&learn, &accept, &rezero, &rollback})
      add_stream(*command, "The stream, if there are several");
  }

  void add_meters(CLI::App& meters) {
    CLI::App& list = query(meters, "list", "The meters with the most excess use", list_meters);
    list.add_flag("--all", options_.all, "List every meter");
    CLI::App& show = query(meters, "show", "One meter's use, base load, peers and alarms", show_meter);
    show.add_option("METER", options_.target, "Its name")->required();
    CLI::App& write = query(meters, "export", "Write the ranking, the alarms and the analytics as CSV", export_meters);
    write.add_option("FOLDER", options_.meters.folder, "Where to")->required();
    add_hours(write, options_.meters);
    for (CLI::App* command : {&list, &show, &write}) add_stream(*command, "The stream, if several have meters");
    for (CLI::App* command : {&list, &show})
      command->add_flag("--json", options_.json, "Print a line of JSON for each meter");
  }

  OperatorOptions options_;
  bool cancel_ = false;
};

}  // namespace millwatch::cli
