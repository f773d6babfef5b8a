#pragma once

#include <optional>

#include "daemon/access/keys.hpp"
#include "millwatch/v1/control.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch {

/// Asks a daemon's control socket.
class ControlClient {
 public:
  explicit ControlClient(std::string endpoint, ClientKeys keys = {}, Duration patience = std::chrono::seconds{10})
      : endpoint_(std::move(endpoint)), keys_(std::move(keys)), patience_(patience) {}

  const std::string& endpoint() const { return endpoint_; }
  /// A new socket that is connected with the same keys.
  zmq::socket_t connect_to(const std::string& endpoint, zmq::socket_type type);

  /// None if there is no answer in that time.
  std::optional<v1::ControlReply> try_ask(const v1::ControlRequest& request, Duration wait);
  /// Waits for as long as the daemon is alive, as a stream may be busy fitting. Throws its error, as InputError if
  /// the request was at fault.
  v1::ControlReply ask(const v1::ControlRequest& request);
  /// Throws if no daemon answers within the patience.
  v1::Status status();
  std::string command(const v1::Command& command);
  /// All stored events of the topics that start with one of these.
  std::vector<v1::Event> history(const std::vector<std::string>& prefixes);

 private:
  std::string endpoint_;
  ClientKeys keys_;
  Duration patience_;
  zmq::context_t context_;
  /// Of the daemon that last answered.
  std::uint64_t run_ = 0;
};

}  // namespace millwatch
