#pragma once

#include <set>

#include "daemon/feeds/mqtt/harvest.hpp"

struct mosquitto;

namespace millwatch::mqtt {

/// One connection to a broker, by MQTT 3.1.1. Once it has thrown BadData, it is of no more use. One thread.
class Connection {
 public:
  using Listener = std::function<void(const Publication&)>;

  /// Begins to connect, and then subscribes. The listener must not throw.
  Connection(const Settings& settings, std::vector<std::string> filters, Listener listener);
  ~Connection();
  Connection(const Connection&) = delete;

  /// The broker has taken the login and the subscriptions.
  bool is_ready() const { return ready_; }
  /// Waits for up to this long, and handles a packet. What is not read is kept by the broker.
  void work(std::chrono::milliseconds wait, bool reads);
  void publish(const std::string& topic, const std::string& payload, bool confirmed);
  /// Whether the broker has everything that was to be confirmed.
  bool is_settled() const { return unconfirmed_.empty(); }

 private:
  void set_callbacks();
  void secure(const Settings& settings);
  void on_connect(int code);
  void check(int result);

  std::vector<std::string> filters_;
  Listener listener_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_;
  Duration deadline_;
  bool ready_ = false;
  std::set<int> unconfirmed_;
  std::optional<BadData> refusal_;
  std::string tls_error_;
};

}  // namespace millwatch::mqtt
