#include "daemon/runtime/daemon.hpp"

#include <spdlog/spdlog.h>

#include "daemon/config/addresses.hpp"
#include "daemon/runtime/clock.hpp"

namespace millwatch {

Daemon::Daemon(Config config, const Backend& backend)
    : config_(std::move(config)),
      backend_(backend),
      run_(new_run_id()),
      context_(1, ZMQ_MAX_SOCKETS_DFLT + 2 * static_cast<int>(config_.streams.size())),
      publisher_(context_, config_.settings, run_),
      ingest_(context_, config_, run_),
      workers_(start_workers()),
      http_(config_.settings, [this] { return snapshot(); }) {
  ingest_.start(workers_);
  spdlog::info("listening: ingest {}, events {}, control {}, http://{}/metrics", ingest_endpoint(), events_endpoint(),
               control_endpoint(), http_address());
  for (const Setting* socket : {&kListenIngest, &kListenEvents, &kListenControl, &kListenHttp}) {
    if (is_public(config_.settings.text(*socket))) {
      spdlog::warn("{} is open to the network, without authentication or encryption", socket->key);
    }
  }
}

Daemon::~Daemon() { ingest_.stop(); }

std::vector<std::unique_ptr<StreamWorker>> Daemon::start_workers() {
  const std::filesystem::path folder = config_.settings.text(kStateDir);
  if (std::error_code error; !folder.empty() && (std::filesystem::create_directories(folder, error), error)) {
    throw config_.settings.error(kStateDir, fmt::format("cannot create {}: {}", folder.string(), error.message()));
  }
  std::vector<std::unique_ptr<StreamWorker>> workers;
  workers.reserve(config_.streams.size());
  for (const StreamConfig& stream : config_.streams) {
    workers.push_back(std::make_unique<StreamWorker>(stream, backend_, folder,
                                                     [this](const auto& events) { publisher_.publish(events); }));
  }
  return workers;
}

bool Daemon::ready(std::chrono::milliseconds wait) const {
  const auto deadline = std::chrono::steady_clock::now() + wait;
  bool all = true;
  for (const auto& worker : workers_) {
    if (worker->started().wait_until(deadline) == std::future_status::ready) {
      worker->started().get();
    } else {
      all = false;
    }
  }
  return all;
}

Snapshot Daemon::snapshot() const {
  Snapshot snapshot{.device = backend_.kind(),
                    .device_description = backend_.description(),
                    .strays = ingest_.strays(),
                    .standing = publisher_.standing(),
                    .time = wall_time()};
  for (const auto& worker : workers_) snapshot.streams.push_back(worker->status());
  return snapshot;
}

}  // namespace millwatch
