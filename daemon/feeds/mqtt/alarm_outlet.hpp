#pragma once

#include "daemon/feeds/mqtt/connection.hpp"
#include "daemon/publish/publisher.hpp"

namespace millwatch::mqtt {

/// Publishes how a stream's alarms stand, and then each of its alarm events, at least once and in order. Those that
/// come while the broker is away wait in the store.
class AlarmOutlet {
 public:
  /// The publisher must outlive it.
  AlarmOutlet(std::string stream, std::string topic, const Publisher& publisher);

  void reconnect() { sent_ = false; }
  void work(Connection& connection);

 private:
  void refill();

  std::string stream_;
  std::string source_ = "alarm/" + stream_;
  std::string topic_;
  const Publisher& publisher_;
  std::uint64_t taken_;
  /// Of the last alarm that could not be stored.
  std::optional<TimePoint> unstored_at_;
  std::vector<v1::Event> batch_;
  bool sent_ = false;
};

}  // namespace millwatch::mqtt
