#pragma once

#include <atomic>

#include "daemon/config/addresses.hpp"
#include "daemon/publish/publisher.hpp"
#include "millwatch/v1/alertmanager.pb.h"

namespace millwatch {

/// Keeps one Alertmanager in step with the alarms that are lit. That forgets an alert unless it is sent again, and
/// knows it by its labels, so all text that changes goes in annotations. It has a thread of its own.
class AlertPusher {
 public:
  /// The publisher must outlive it.
  AlertPusher(Url url, Duration repeat, const Publisher& publisher);

  std::string url() const { return url_.origin + url_.prefix; }
  void repeat_every(Duration period) { repeat_ = period; }
  /// Why the last push failed, or "".
  std::string trouble() const;

 private:
  using Labels = std::map<std::string, std::string>;

  void run(const std::stop_token& stop);
  bool push();
  std::string post(const std::string& body) const;

  Url url_;
  std::atomic<Duration> repeat_;
  const Publisher& publisher_;
  /// Those that it may hold to be firing.
  std::map<Labels, v1::alertmanager::Alert> alerts_;
  mutable std::mutex mutex_;
  std::string trouble_;
  std::jthread thread_;
};

}  // namespace millwatch
