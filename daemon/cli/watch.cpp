#include <spdlog/spdlog.h>

#include "daemon/cli/burst_tables.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/publish/console.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/event_log.hpp"

namespace millwatch::cli {

void watch(const WatchOptions& options) {
  BurstTables tables(options.bursts);
  const auto show = [&](const std::vector<v1::Event>& events) {
    for (const v1::Event& event : events) {
      tables.add(event);
      if ((is_routine(event) && !options.json && !options.trends) ||
          (event.alarm().state() == v1::Alarm::SHADOW && !options.shadow))
        continue;
      print_line(options.json ? to_json(event) : to_text(event));
    }
  };
  // Made first, so that a signal simply ends the wait for a daemon that is not there.
  Console console(options.remote.control(), options.since ? std::optional(parse_cursor(*options.since)) : std::nullopt);
  if (options.once) {
    console.catch_up(show);
    return tables.close();
  }
  const StopSignal stop;
  spdlog::info("watching {}", options.remote.endpoint);
  while (!stop.requested()) show(console.poll(std::chrono::milliseconds{100}));
  tables.close();
  spdlog::info("to go on from here: --since {}", console.cursor());
}

}  // namespace millwatch::cli
