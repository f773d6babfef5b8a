#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "daemon/web/plant.hpp"

namespace httplib {
class ContentReader;
class Server;
struct Request;
struct Response;
}  // namespace httplib

namespace millwatch::web {

class Api;

/// Serves the console, its API, /metrics, /healthz, /readyz and the routes for line protocol.
class HttpServer {
 public:
  /// Binds the address. The plant is not used before start().
  HttpServer(const Settings& settings, const Gate& gate, Plant& plant);
  ~HttpServer();

  void start();
  /// HOST:PORT.
  const std::string& address() const { return address_; }

 private:
  void bind(const Settings& settings);
  void serve(const httplib::Request& request, httplib::Response& response);
  void take_write(const httplib::Request& request, const httplib::ContentReader& reader, httplib::Response& response);
  void serve_api(const httplib::Request& request, httplib::Response& response);

  const Gate& gate_;
  Plant& plant_;
  std::unique_ptr<Api> api_;
  std::unique_ptr<httplib::Server> server_;
  std::size_t max_message_;
  std::string address_;
  std::atomic<int> writing_ = 0;
  std::atomic<int> in_api_ = 0;
  std::jthread thread_;
};

}  // namespace millwatch::web
