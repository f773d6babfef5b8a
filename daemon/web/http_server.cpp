#include "daemon/web/http_server.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include "daemon/config/addresses.hpp"
#include "daemon/config/daemon_settings.hpp"

namespace millwatch {
namespace {

constexpr const char* kPlainText = "text/plain; charset=utf-8";

void report_health(const Snapshot& snapshot, bool must_have_started, httplib::Response& response) {
  std::string trouble;
  std::string degraded;
  for (const StreamStatus& stream : snapshot.streams) {
    if (!stream.failure.empty()) trouble += fmt::format("{} has stopped: {}\n", stream.name, stream.failure);
    if (!stream.storage_failure.empty())
      trouble += fmt::format("{} takes no data: {}\n", stream.name, stream.storage_failure);
    if (!stream.gpu_failure.empty())
      degraded += fmt::format("degraded: {} has left the GPU for the CPU: {}\n", stream.name, stream.gpu_failure);
    if (must_have_started && !stream.started) trouble += fmt::format("{} is starting\n", stream.name);
  }
  for (const auto& [url, why] : snapshot.alertmanagers) {
    if (!why.empty()) degraded += fmt::format("degraded: cannot push alarms to {}: {}\n", url, why);
  }
  response.status = trouble.empty() ? 200 : 503;
  response.set_content(trouble.empty() && degraded.empty() ? "ok\n" : trouble + degraded, kPlainText);
}

std::unique_ptr<httplib::Server> make_server(const Settings& settings) {
  if (!settings.has(kTlsKey)) return std::make_unique<httplib::Server>();
  auto server =
      std::make_unique<httplib::SSLServer>(settings.text(kTlsCertificate).c_str(), settings.text(kTlsKey).c_str());
  if (server->is_valid()) SSL_CTX_set_min_proto_version(server->ssl_context(), TLS1_2_VERSION);
  return server;
}

}  // namespace

HttpServer::HttpServer(const Settings& settings, const Gate& gate, const std::function<Snapshot()>& snapshot)
    : server_(make_server(settings)) {
  // The library's own options include SO_REUSEPORT, which would let a second daemon share the port unnoticed.
  server_->set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  // Each open connection holds one of a few threads, and the daemon's end.
  server_->set_keep_alive_max_count(1).set_keep_alive_timeout(2).set_read_timeout(2).set_payload_max_length(0);
  server_->set_pre_routing_handler([&gate](const httplib::Request& request, httplib::Response& response) {
    if (gate.admits_bearer(request.get_header_value("Authorization")))
      return httplib::Server::HandlerResponse::Unhandled;
    response.status = 401;
    response.set_header("WWW-Authenticate", "Bearer");
    response.set_content("send the token of access.token_file, as in 'Authorization: Bearer TOKEN'\n", kPlainText);
    return httplib::Server::HandlerResponse::Handled;
  });
  server_->Get("/metrics", [snapshot](const auto&, httplib::Response& response) {
    response.set_content(render_metrics(snapshot()), "text/plain; version=0.0.4; charset=utf-8");
  });
  server_->Get("/healthz", [snapshot](const auto&, auto& response) { report_health(snapshot(), false, response); });
  server_->Get("/readyz", [snapshot](const auto&, auto& response) { report_health(snapshot(), true, response); });

  auto [host, port] = http_address(settings);
  if (port == 0) {
    port = server_->bind_to_any_port(host);
  } else if (!server_->bind_to_port(host, port)) {
    port = -1;
  }
  if (port < 0) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}; stop the program that has it, or set {} to another address",
                    settings.text(kListenHttp), kListenHttp.key));
  }
  address_ = fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

void HttpServer::start() {
  thread_ = std::jthread([this] { server_->listen_after_bind(); });
  while (!server_->is_running()) std::this_thread::yield();  // stop() does nothing before then
}

HttpServer::~HttpServer() { server_->stop(); }

}  // namespace millwatch
