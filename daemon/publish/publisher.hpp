#pragma once

#include <mutex>
#include <thread>
#include <tuple>
#include <zmq.hpp>

#include "daemon/publish/event_history.hpp"
#include "pipeline/core/settings.hpp"

namespace millwatch {

/// What the events so far add up to.
struct Standing {
  /// The last event of each active alarm, by id.
  std::map<std::string, v1::Event> alarms;
  /// The last point of each trend, by stream, name and subject.
  std::map<std::tuple<std::string, std::string, std::string>, v1::Trend> trends;
};

/// The way out: the PUB socket with its heartbeat, and the control socket. It never waits for a console.
class Publisher {
 public:
  Publisher(zmq::context_t& context, const Settings& settings, std::uint64_t run);
  ~Publisher();

  const std::string& events_endpoint() const { return events_endpoint_; }
  const std::string& control_endpoint() const { return control_endpoint_; }

  /// From any thread.
  void publish(const std::vector<v1::Event>& events);
  Standing standing() const;

 private:
  void serve(const std::stop_token& stop);
  void beat();
  v1::ControlReply answer(const zmq::message_t& frame) const;

  mutable std::mutex mutex_;
  zmq::socket_t events_;
  v1::Heartbeat heartbeat_;
  EventHistory history_;
  Standing standing_;

  zmq::socket_t control_;
  std::string events_endpoint_;
  std::string control_endpoint_;
  std::jthread thread_;
};

}  // namespace millwatch
