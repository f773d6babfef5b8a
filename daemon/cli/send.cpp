#include <spdlog/spdlog.h>

#include <thread>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/config.hpp"
#include "daemon/feeds/file_feed.hpp"
#include "daemon/feeds/sender.hpp"
#include "daemon/runtime/clock.hpp"

namespace millwatch::cli {
namespace {

constexpr double kPacedMessageSeconds = 0.05;

/// The daemon's settings for the stream, so that the files are read as `analyze --config` would read them.
StreamConfig reading_settings(const SendOptions& options, const v1::StreamInfo& info) {
  StreamConfig stream = StreamConfig::from_info(options.stream, info, options.remote.endpoint);
  for (const std::string& assignment : options.assignments) stream.assign_for_reading(assignment);
  return stream;
}

Duration span_of_message(double speed) {
  const std::chrono::duration<double> span(speed * kPacedMessageSeconds);
  return speed > 0 && span < Duration::max() ? std::chrono::round<Duration>(span) : Duration::max();
}

}  // namespace

void send(const SendOptions& options) {
  const auto patience =
      options.patience.empty() ? std::nullopt : std::optional(duration_of("--patience", options.patience));
  Sender sender(options.remote.endpoint, options.stream, {options.remote.keys(), patience});
  const auto files = open_files(reading_settings(options, sender.info()), options.files);
  files->limit(sender.info().max_message_bytes(), span_of_message(options.speed));
  const Duration start = uptime();
  for (ProgressBar bar; files->next(); bar.show(files->share_read())) {
    if (options.speed > 0) std::this_thread::sleep_for(files->elapsed() / options.speed - (uptime() - start));
    sender.send(files->header(), files->frame());
  }
  sender.finish();

  for (const std::string& note : files->notes()) spdlog::info("{}", note);
  std::string summary = files->sent_to(options.stream);
  std::uint64_t all_dropped = 0;
  for (const Reason reason : kRowReasons) {
    const auto dropped = sender.dropped_rows().find(std::string(name(reason)));
    if (dropped == sender.dropped_rows().end()) continue;
    summary += fmt::format(" {}.", dropped_rows_text(reason, dropped->second));
    all_dropped += dropped->second;
  }
  if (files->rows_read() == 0) files->expect_all_read();
  if (all_dropped >= files->rows_read()) throw InputError("the daemon took none of it. " + summary);
  print_line(summary);
  files->expect_all_read();
}

}  // namespace millwatch::cli
