#pragma once

#include "daemon/feeds/ingest.hpp"
#include "daemon/publish/publisher.hpp"
#include "daemon/web/http_server.hpp"

namespace millwatch {

/// The running product: sockets, and a worker per stream. Destroying it works off the queues first.
class Daemon {
 public:
  /// The backend must outlive it. Throws if an address is taken.
  Daemon(Config config, const Backend& backend);
  ~Daemon();

  /// Whether every stream has started. Throws what kept one from it.
  bool ready(std::chrono::milliseconds wait) const;
  Snapshot snapshot() const;

  const std::string& ingest_endpoint() const { return ingest_.endpoint(); }
  const std::string& events_endpoint() const { return publisher_.events_endpoint(); }
  const std::string& control_endpoint() const { return publisher_.control_endpoint(); }
  const std::string& http_address() const { return http_.address(); }

 private:
  std::vector<std::unique_ptr<StreamWorker>> start_workers();

  Config config_;
  const Backend& backend_;
  std::uint64_t run_;
  zmq::context_t context_;
  Publisher publisher_;
  Ingest ingest_;
  std::vector<std::unique_ptr<StreamWorker>> workers_;
  HttpServer http_;
};

}  // namespace millwatch
