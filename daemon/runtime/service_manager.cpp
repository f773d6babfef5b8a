#include "daemon/runtime/service_manager.hpp"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include "daemon/runtime/clock.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {

using std::chrono::microseconds;

ServiceManager::ServiceManager() {
  if (sd_notify(0, "STATUS=Starting") > 0)
    thread_ = std::jthread([this](const std::stop_token& stop) { keep_alive(stop); });
}

void ServiceManager::keep_alive(const std::stop_token& stop) {
  constexpr microseconds kLongestPause = std::chrono::seconds{10};
  std::uint64_t limit = 0;
  const bool watched = sd_watchdog_enabled(0, &limit) > 0;
  const microseconds pause = watched ? std::min(kLongestPause, microseconds{limit / 3}) : kLongestPause;
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (!is_alive_ || is_alive_()) {
      if (watched) sd_notify(0, "WATCHDOG=1");
      if (busy_) sd_notify(0, fmt::format("EXTEND_TIMEOUT_USEC={}", 6 * kLongestPause.count()).c_str());
    }
    never.wait_for(lock, stop, pause, [] { return false; });
  }
}

std::shared_ptr<void> ServiceManager::watch(std::function<bool()> is_alive) {
  const std::lock_guard lock(mutex_);
  is_alive_ = std::move(is_alive);
  return {nullptr, [this](void*) {
            const std::lock_guard ending(mutex_);
            is_alive_ = nullptr;
          }};
}

void ServiceManager::ready(const std::string& status) {
  const std::lock_guard lock(mutex_);
  busy_ = false;
  sd_notify(0, ("READY=1\nSTATUS=" + printable(status, 400)).c_str());
}

void ServiceManager::reloading() {
  const std::lock_guard lock(mutex_);
  busy_ = true;
  const microseconds now = std::chrono::floor<microseconds>(uptime());
  sd_notify(0, fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now.count()).c_str());
}

/// It is not kept from timing out: the journal makes a kill harmless.
void ServiceManager::stopping() {
  const std::lock_guard lock(mutex_);
  busy_ = false;
  sd_notify(0, "STOPPING=1\nSTATUS=Stopping");
}

}  // namespace millwatch
