#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace millwatch {

/// Tells systemd how the daemon is, if that has started it. It has a thread of its own, as a start or a reload may
/// take hours of fitting.
class ServiceManager {
 public:
  ServiceManager();

  /// Until the result is destroyed, the watchdog is fed only while this holds.
  [[nodiscard]] std::shared_ptr<void> watch(std::function<bool()> is_alive);
  void ready(const std::string& status);
  void reloading();
  void stopping();

 private:
  void keep_alive(const std::stop_token& stop);

  std::mutex mutex_;
  std::function<bool()> is_alive_;
  bool busy_ = true;
  std::jthread thread_;
};

}  // namespace millwatch
