#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "daemon/publish/metrics.hpp"

namespace httplib {
class Server;
}

namespace millwatch {

/// Serves /metrics, /healthz and /readyz.
class HttpServer {
 public:
  /// Binds the address. After start(), `snapshot` is called from the server's threads.
  HttpServer(const Settings& settings, const Gate& gate, const std::function<Snapshot()>& snapshot);
  ~HttpServer();

  void start();
  /// HOST:PORT.
  const std::string& address() const { return address_; }

 private:
  std::unique_ptr<httplib::Server> server_;
  std::string address_;
  std::jthread thread_;
};

}  // namespace millwatch
