#pragma once

#include <mutex>
#include <thread>

#include "daemon/access/access.hpp"
#include "daemon/runtime/drop_log.hpp"

namespace millwatch {

/// Decides who gets in. CURVE alone admits anyone who knows the server's public key, so this answers ZeroMQ's
/// question about each client (ZAP, RFC 27). Make it before the sockets that it guards. Safe to share between threads.
class Gate {
 public:
  Gate(zmq::context_t& context, Access access);

  /// Before it is bound. Only keys with this right may connect.
  void guard(zmq::socket_t& socket, Right right) const;
  /// The name of the key that sent this frame, if it has the right as of now; "" where there are no keys.
  std::optional<std::string> admits(zmq::message_t& frame, Right right) const;

  std::shared_ptr<const Access> access() const;
  /// True if a key has lost the right to watch.
  bool replace(Access access);

 private:
  void answer();

  mutable std::mutex mutex_;
  std::shared_ptr<const Access> access_;
  zmq::socket_t questions_;
  DropLog log_;
  std::jthread thread_;
};

}  // namespace millwatch
