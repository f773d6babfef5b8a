#pragma once

#include "daemon/access/gate.hpp"
#include "daemon/runtime/mailbox.hpp"
#include "millwatch/v1/control.pb.h"

namespace millwatch {

inline constexpr std::int64_t kLargestRequest = 8 << 20;

/// Takes the reply to one request, from any thread.
using Answer = std::function<void(v1::ControlReply)>;

/// The control socket. It checks each request's rights, and never waits for a console.
class ControlServer {
 public:
  /// Must not take long. It answers now or later, or else throws.
  using Handler = std::function<void(const v1::ControlRequest&, const Answer&)>;

  /// Binds the socket. Nothing is read before start().
  ControlServer(zmq::context_t& context, const Settings& settings, const Gate& gate);
  /// Sends the replies that have come since stop().
  ~ControlServer();

  const std::string& endpoint() const { return endpoint_; }
  void start(Handler handler);
  void stop() { thread_ = {}; }

 private:
  struct Reply {
    std::vector<std::string> envelope;
    v1::ControlReply body;
  };

  void take_request(const Handler& handler);
  void send_replies();

  const Gate& gate_;
  zmq::socket_t socket_;
  std::string endpoint_;
  Mailbox<Reply> replies_;
  std::jthread thread_;
};

}  // namespace millwatch
