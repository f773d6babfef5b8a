#include "daemon/web/http_server.hpp"

#include <httplib.h>

#include <boost/scope_exit.hpp>

#include "daemon/config/addresses.hpp"
#include "daemon/config/daemon_settings.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/web/api.hpp"
#include "daemon/web/page.hpp"
#include "daemon/web/write_route.hpp"

namespace millwatch::web {
namespace {

constexpr const char* kPlainText = "text/plain; charset=utf-8";
/// Each open connection holds one. Consoles that wait for a busy stream must leave some for /metrics.
constexpr int kThreads = 152;
constexpr int kMostInApi = 96;
constexpr int kMostWriting = 24;
constexpr std::size_t kLargestCommand = 1 << 20;
constexpr const char* kCommandTooLarge = "a command may take up to 1 MiB";
constexpr const char* kNeedsToken = "send a token of access.watch_tokens, as in 'Authorization: Bearer TOKEN'";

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

/// The library's limit on a body holds only if that is sent plainly, with its length.
bool has_bounded_body(const httplib::Request& request) {
  return !request.has_header("Transfer-Encoding") && !request.has_header("Content-Encoding") &&
         request.has_header("Content-Length") && !request.is_multipart_form_data();
}

/// The library would compress with Brotli at a megabyte a second, and repeat an answer for each range that is named.
void ask_for_less(httplib::Request& request) {
  const bool gzip = request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
  request.headers.erase("Accept-Encoding");
  if (gzip) request.set_header("Accept-Encoding", "gzip");
  request.ranges.clear();
}

void hide_encoding(httplib::Request& request) {
  request.set_header(kEncodingHeader, request.get_header_value("Content-Encoding"));
  request.headers.erase("Content-Encoding");
}

/// The library's limit is that of writes, and far higher. This keeps just enough to show that a body is too large.
bool read_command(const httplib::ContentReader& reader, std::string& body) {
  return reader([&](const char* data, std::size_t size) {
    if (body.size() <= kLargestCommand) body.append(data, size);
    return true;
  });
}

void refuse(httplib::Response& response, int status, std::string_view why) {
  v1::Outcome outcome;
  outcome.set_error(as_utf8(why));
  response.status = status;
  if (status == 401) response.set_header("WWW-Authenticate", "Bearer");
  response.set_content(to_json(outcome), kJson);
}

}  // namespace

HttpServer::HttpServer(const Settings& settings, const Gate& gate, Plant& plant)
    : gate_(gate),
      plant_(plant),
      api_(std::make_unique<Api>(plant)),
      server_(make_server(settings)),
      max_message_(settings.integer(kMaxMessage)) {
  using Handling = httplib::Server::HandlerResponse;
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // An open connection would hold a thread, and the daemon's end.
  server_->set_keep_alive_max_count(1).set_keep_alive_timeout(2).set_read_timeout(2).set_tcp_nodelay(true);
  server_->set_payload_max_length(std::max(max_message_, kLargestCommand));
  server_->set_default_headers({{"Cache-Control", "no-store"},
                                {"Content-Security-Policy", "frame-ancestors 'none'"},
                                {"Cross-Origin-Resource-Policy", "same-origin"},
                                {"Referrer-Policy", "same-origin"},
                                {"X-Content-Type-Options", "nosniff"}});
  const std::string commands = std::string(kApiRoot) + "commands";
  server_->set_pre_routing_handler([this, commands](const httplib::Request& request, httplib::Response& response) {
    ask_for_less(const_cast<httplib::Request&>(request));
    if (request.method == "POST" && is_write_route(request.path) && !request.is_multipart_form_data()) {
      hide_encoding(const_cast<httplib::Request&>(request));
      return Handling::Unhandled;
    }
    if (request.method != "POST" || request.path != commands) {
      serve(request, response);
    } else if (!has_bounded_body(request)) {
      refuse(response, 411, "send the command as plain JSON, with a Content-Length");
    } else {
      return Handling::Unhandled;  // so that its body is read
    }
    return Handling::Handled;
  });
  server_->Post(commands, [this](const httplib::Request& request, httplib::Response& response,
                                 const httplib::ContentReader& reader) {
    if (read_command(reader, const_cast<httplib::Request&>(request).body)) serve_api(request, response);
  });
  server_->Post("/write|/api/v2/write",
                [this](const httplib::Request& request, httplib::Response& response,
                       const httplib::ContentReader& reader) { take_write(request, reader, response); });
  server_->set_error_handler([](const httplib::Request&, httplib::Response& response) {
    if (response.status == 413 && response.body.empty()) refuse(response, 413, kCommandTooLarge);
  });
  bind(settings);
}

HttpServer::~HttpServer() { server_->stop(); }

void HttpServer::bind(const Settings& settings) {
  // The library's own options include SO_REUSEPORT, which would let a second daemon share the port unnoticed.
  const auto listener = std::make_shared<socket_t>();
  server_->set_socket_options([listener](socket_t socket) {
    const int yes = 1;
    setsockopt(*listener = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  auto [host, port] = http_address(settings);
  if (port == 0) {
    port = server_->bind_to_any_port(host);
  } else if (!server_->bind_to_port(host, port)) {
    port = -1;
  }
  // Its backlog is 5, and a sixth client at one moment would wait a second.
  if (port < 0 || listen(*listener, SOMAXCONN) != 0) {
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

void HttpServer::serve(const httplib::Request& request, httplib::Response& response) {
  const std::string& path = request.path;
  if (is_write_route(path)) return refuse(response, 405, "POST the lines as the body, with curl's --data-binary");
  if (path.starts_with("/api/")) return serve_api(request, response);
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (reads && path == "/") {
    // It holds nothing of the plant, and asks for the token itself.
    response.set_content(console_page().data(), console_page().size(), "text/html; charset=utf-8");
  } else if (reads && path == "/ping") {
    response.status = 204;  // InfluxDB's clients ask this first
  } else if (!Caller(request, *gate_.access()).may_scrape) {
    response.status = 401;
    response.set_header("WWW-Authenticate", "Bearer");
    response.set_content(fmt::format("{}\n", kNeedsToken), kPlainText);
  } else if (reads && path == "/metrics") {
    response.set_content(render_metrics(plant_.snapshot()), "text/plain; version=0.0.4; charset=utf-8");
  } else if (reads && (path == "/healthz" || path == "/readyz")) {
    report_health(plant_.vitals(), path == "/readyz", response);
  } else {
    response.status = 404;
    response.set_content(
        "there are /, /metrics, /healthz, /readyz, /write, /api/v2/write and the routes under /api/v1\n", kPlainText);
  }
}

void HttpServer::take_write(const httplib::Request& request, const httplib::ContentReader& reader,
                            httplib::Response& response) {
  const bool crowded = ++writing_ > kMostWriting;
  BOOST_SCOPE_EXIT_ALL(this) { --writing_; };
  bool has_read = false;
  const auto read_body = [&] {
    if (crowded) throw HttpError(503, "too many writes are waiting; send it again later");
    has_read = true;
    std::string body;
    if (reader([&](const char* data, std::size_t size) { return body.append(data, size).size() <= max_message_; }))
      return body;
    if (body.size() > max_message_ || response.status == 413) throw too_large(max_message_);
    throw HttpError(503, "the body has not come whole; send it again");
  };
  serve_write(request, read_body, max_message_, *gate_.access(), plant_, response);
  // A client that is cut off while it sends never sees the answer.
  const int status = response.status;
  if (std::size_t skipped = 0; !has_read)
    reader([&](const char*, std::size_t size) { return (skipped += size) <= max_message_; });
  response.status = status;
}

void HttpServer::serve_api(const httplib::Request& request, httplib::Response& response) try {
  const bool crowded = ++in_api_ > kMostInApi;
  BOOST_SCOPE_EXIT_ALL(this) { --in_api_; };
  if (request.body.size() > kLargestCommand) throw HttpError(413, kCommandTooLarge);
  const auto access = gate_.access();
  expect_own_site(request, *access);
  const Caller caller(request, *access);
  if (!caller.may_watch) {
    throw HttpError(401, !access->watch_tokens.empty()
                             ? kNeedsToken
                             : "this daemon has access.key, so its console takes a token from "
                               "access.watch_tokens or access.operate_tokens");
  }
  // These wait for no stream, and tell a console that the daemon lives.
  const bool vital = request.path.ends_with("/status") || request.path.ends_with("/alarms");
  if (crowded && !vital) throw HttpError(503, "too many requests are waiting; try again later");
  api_->answer(request, caller, response);
} catch (const HttpError& error) {
  refuse(response, error.status, error.what());
} catch (const InputError& error) {
  refuse(response, 404, error.what());
} catch (const std::exception& error) {
  refuse(response, 503, error.what());
}

}  // namespace millwatch::web
