#pragma once

#include "daemon/cli/commands.hpp"
#include "daemon/feeds/sender.hpp"
#include "daemon/publish/console.hpp"
#include "daemon/runtime/daemon.hpp"
#include "daemon/runtime/mailbox.hpp"

namespace millwatch::cli {

/// What one part of the demo plays on, in a thread of its own: a stream of the daemon, and its turn at the terminal.
class Stage {
 public:
  struct Line {
    std::string text;
    bool wrapped = false;
  };

  Stage(const Daemon& daemon, std::string stream, std::stop_token stop);

  /// False if the demo is over.
  bool wait(Duration time) const;
  void send(const v1::Header& header, std::span<const std::byte> frame) { sender_.send(header, frame); }
  /// The stream's events since the last call, once all that has been sent is judged.
  std::vector<v1::Event> news();
  ControlClient control() const { return ControlClient(control_endpoint_); }

  void print_line(std::string text = "") { lines.post({std::move(text)}); }
  void print_wrapped(std::string text) { lines.post({std::move(text), true}); }
  /// What follows only keeps the console live.
  void end_story() { told = true; }

  /// For the thread that prints.
  Mailbox<Line> lines;
  std::atomic<bool> told = false;

 private:
  std::string stream_;
  std::string control_endpoint_;
  std::stop_token stop_;
  Sender sender_;
  Console console_;
};

StreamConfig separator_stream(const DemoOptions& options);
void play_separator(const DemoOptions& options, Stage& stage);
void export_separator(const DemoOptions& options);

StreamConfig crystalliser_stream(const DemoOptions& options);
void play_crystalliser(const DemoOptions& options, Stage& stage);
void export_crystalliser(const DemoOptions& options);

StreamConfig vessel_stream(const DemoOptions& options);
void play_vessel(const DemoOptions& options, Stage& stage);
void export_vessel(const DemoOptions& options);

StreamConfig campus_stream(const DemoOptions& options);
void play_campus(const DemoOptions& options, Stage& stage);
void export_campus(const DemoOptions& options);

}  // namespace millwatch::cli
