#include <spdlog/spdlog.h>

#include <thread>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/config.hpp"
#include "daemon/feeds/sender.hpp"
#include "daemon/feeds/sensor_files.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

/// A sparse sample's value, time and tag, and as much again to leave room for the names.
constexpr std::size_t kBytesPerValue = 40;
constexpr std::size_t kMostValues = std::size_t{1} << 17;
constexpr double kPacedMessageSeconds = 0.05;

/// The daemon's settings for the stream, so that the files are read as `analyze --config` would read them.
Settings reading_settings(const SendOptions& options, const v1::StreamInfo& info) {
  StreamConfig stream = StreamConfig::from_info(options.stream, info, options.remote.endpoint);
  for (const std::string& assignment : options.assignments) stream.assign(assignment);
  return stream.settings;
}

std::size_t values_per_message(const SendOptions& options, const v1::StreamInfo& info,
                               const files::TableSurvey& table) {
  const std::size_t most = std::min(kMostValues, info.max_message_bytes() / kBytesPerValue);
  if (options.speed == 0) return most;
  const double rows = options.speed * kPacedMessageSeconds / std::max(to_seconds(table.step), 1e-9);
  return static_cast<std::size_t>(
      std::clamp(rows * static_cast<double>(table.tags.size()), 1.0, static_cast<double>(most)));
}

}  // namespace

void send(const SendOptions& options) {
  const auto patience =
      options.patience.empty() ? std::nullopt : std::optional(duration_of("--patience", options.patience));
  Sender sender(options.remote.endpoint, options.stream, {options.remote.keys(), patience});
  SensorFiles files(options.files, reading_settings(options, sender.info()));
  const files::TableSurvey& table = files.survey();
  const std::size_t values = values_per_message(options, sender.info(), table);
  const Duration start = uptime();
  for (ProgressBar bar; files.next(values); bar.show(files.share_read())) {
    if (options.speed > 0)
      std::this_thread::sleep_for((files.time() - table.first) / options.speed - (uptime() - start));
    sender.send(files.header(), files.frame());
  }
  sender.finish();

  for (const std::string& note : files.notes()) spdlog::info("{}", note);
  std::string summary =
      fmt::format("Sent {} of {} to {}, {} to {}.", count_of(table.rows, "line"), count_of(table.tags.size(), "tag"),
                  options.stream, format_time(table.first), format_time(table.last));
  std::uint64_t all_dropped = 0;
  for (const Reason reason : kRowReasons) {
    const auto dropped = sender.dropped_rows().find(std::string(name(reason)));
    if (dropped == sender.dropped_rows().end()) continue;
    summary += fmt::format(" {}.", dropped_rows_text(reason, dropped->second));
    all_dropped += dropped->second;
  }
  if (all_dropped >= files.rows_read()) throw InputError("the daemon took none of it. " + summary);
  print_line(summary);
}

}  // namespace millwatch::cli
