#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/runtime/daemon.hpp"
#include "daemon/runtime/devices.hpp"

namespace millwatch::cli {
namespace {

constexpr std::chrono::milliseconds kPoll{50};

/// Each stream and each sender holds a descriptor, and the usual soft limit is 1024.
void allow_many_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void run(const std::filesystem::path& config_file, const std::string& device) {
  const StopSignal stop;
  Config config = load_config(config_file);
  spdlog::set_pattern("%Y-%m-%dT%T.%eZ %^%l%$: %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(config.settings.text(kLogLevel)));
  allow_many_files();
  const auto backend = choose_backend(device.empty() ? config.settings.text(kDevice) : device);
  {
    const Daemon daemon(std::move(config), *backend);
    for (bool ready = false; !stop.requested(ready ? kPoll : Duration{});) {
      if (ready) continue;
      ready = daemon.ready(kPoll);
      if (ready) spdlog::info("ready");
    }
    spdlog::info("stopping");
  }
  spdlog::info("stopped");
}

}  // namespace millwatch::cli
