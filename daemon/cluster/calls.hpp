#pragma once

#include <thread>

#include "daemon/cluster/nats.hpp"
#include "daemon/cluster/parts.hpp"

namespace millwatch::cluster {

/// Requests and replies of any size between workers, through plain NATS. Safe to share between threads.
class Calls {
 public:
  using Respond = std::function<void(const wire::Reply&)>;
  /// Must not take long. It responds now or later, from any thread, but not after this has ended.
  using Handler = std::function<void(const wire::Request&, const Respond&)>;

  /// The connection must outlive it.
  Calls(Nats& nats, std::string cluster) : nats_(nats), cluster_(std::move(cluster)) {}

  void serve(int worker, Handler handler);
  void stop_serving() { thread_ = {}; }
  /// Waits while `go_on` says so. Throws NatsError.
  wire::Reply ask(int worker, const wire::Request& request, const std::function<bool()>& go_on);

 private:
  std::string subject_of(int worker) const { return cluster_ + ".worker." + std::to_string(worker); }
  void send(const google::protobuf::MessageLite& whole, const std::string& subject, const std::string& reply);
  void respond(const std::string& subject, const wire::Reply& reply);

  Nats& nats_;
  std::string cluster_;
  std::jthread thread_;
};

}  // namespace millwatch::cluster
