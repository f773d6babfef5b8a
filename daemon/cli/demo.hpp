#pragma once

#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/feeds/sender.hpp"
#include "daemon/publish/console.hpp"
#include "daemon/runtime/daemon.hpp"

namespace millwatch::cli {

/// What the parts of the demo play on.
struct Stage {
  const StopSignal& stop;
  const Backend& backend;
};

/// A daemon of one stream on free ports, out of a real one's way, with a sender and a console.
struct LiveStream {
  LiveStream(const StreamConfig& stream, const Backend& backend);

  Daemon daemon;
  Sender sender;
  Console console;
};

/// False if it was stopped.
bool play_separator(const DemoOptions& options, const Stage& stage);
void export_separator(const DemoOptions& options);

bool play_crystalliser(const DemoOptions& options, const Stage& stage);
void export_crystalliser(const DemoOptions& options);

bool play_vessel(const DemoOptions& options, const Stage& stage);
void export_vessel(const DemoOptions& options);

bool play_campus(const DemoOptions& options, const Stage& stage);
void export_campus(const DemoOptions& options);

}  // namespace millwatch::cli
