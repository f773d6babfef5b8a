#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/config/cluster.hpp"
#include "daemon/runtime/daemon.hpp"
#include "daemon/runtime/devices.hpp"
#include "daemon/runtime/service_manager.hpp"

namespace millwatch::cli {
namespace {

constexpr std::chrono::milliseconds kPoll{50};

/// Each sender holds a descriptor and each stream several, and the usual soft limit is 1024.
void allow_many_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void run(const std::filesystem::path& config_file, const std::string& device, const std::vector<std::string>& discard) {
  const StopSignal stop;
  const ReloadSignal hangup;
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is then one more way for the disk to be full
  Config config = load_config(config_file);
  spdlog::set_pattern("%Y-%m-%dT%T.%eZ %^%l%$: %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(config.settings.text(kLogLevel)));
  if (!config.settings.has(kStateDir) && !config.settings.has(kNats))
    spdlog::warn("state_dir is not set, so a restart will forget all models and alarms");
  if (config.settings.flag(kInsecure))
    spdlog::warn("insecure is set: whoever reaches an unprotected address may use it");
  allow_many_files();
  ServiceManager manager;
  const auto backend = choose_backend(device.empty() ? config.settings.text(kDevice) : device);
  {
    Daemon daemon(std::move(config), *backend, discard);
    const auto watched = manager.watch([&] { return daemon.is_alive(); });
    v1::ReloadRequest reload;
    reload.set_who("SIGHUP");
    for (bool ready = false; !stop.requested(ready ? kPoll : Duration{});) {
      daemon.expect_in_charge();
      if (ready && hangup.came()) {
        manager.reloading();
        const v1::ControlReply reply = daemon.reload(reload);
        manager.ready(reply.has_error() ? reply.error() : "Watching");
      }
      if (ready) continue;
      ready = daemon.ready(kPoll);
      if (!ready) continue;
      spdlog::info("ready");
      manager.ready("Watching");
    }
    manager.stopping();
    spdlog::info("stopping");
  }
  spdlog::info("stopped");
}

}  // namespace millwatch::cli
