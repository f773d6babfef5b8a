#include "daemon/runtime/drop_log.hpp"

#include <spdlog/spdlog.h>

#include "daemon/runtime/clock.hpp"

namespace millwatch {

void DropLog::warn(std::string_view stream, std::string_view kind, std::string_view message) {
  Entry& entry = entries_[{std::string(stream), std::string(kind)}];
  if (uptime() < entry.quiet_until) {
    ++entry.unlogged;
    return;
  }
  spdlog::warn("{}: {}: {}{}", stream.empty() ? "ingest" : stream, kind, message,
               entry.unlogged > 0 ? fmt::format(" (and {} more like it)", entry.unlogged) : "");
  entry = {.quiet_until = uptime() + std::chrono::seconds{10}};
}

}  // namespace millwatch
