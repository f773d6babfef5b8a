#include <fmt/core.h>

#include "daemon/config/cluster.hpp"
#include "daemon/config/config.hpp"
#include "daemon/config/feeds.hpp"
#include "pipeline/core/stream.hpp"

namespace millwatch {
namespace {

std::string table(std::string_view title, const Schema& schema) {
  std::string text = fmt::format("\n## {}\n\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n", title);
  for (const Setting* setting : schema) {
    const std::string fallback =
        setting->fallback.empty() ? std::string(setting->derived) : fmt::format("`{}`", setting->fallback);
    text += fmt::format("| `{}` | {} | {} | {} |\n", setting->key, setting->expectation(), fallback, setting->help);
  }
  return text;
}

}  // namespace

std::string settings_reference() {
  std::string text = table("The daemon", daemon_schema()) + table("A cluster", cluster_schema()) +
                     table("Every stream", common_stream_schema()) + table("MQTT and line protocol", feed_schema()) +
                     table("Every stream's alarms", Stream::alarm_schema());
  for (const StreamKind& kind : stream_kinds())
    text += table(fmt::format("Streams of kind {}", kind.name), kind.schema());
  return text + table("Reading tables", file_schema()) + table("Reading meters' tables", meter_file_schema()) +
         table("Reading recordings", recording_schema());
}

}  // namespace millwatch
