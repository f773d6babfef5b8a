#include "daemon/runtime/daemon.hpp"

#include <spdlog/spdlog.h>

#include "daemon/config/addresses.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/reload.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

/// Each stream may connect to two sockets of the plant's.
constexpr int kMostSockets = 16384;

std::shared_ptr<StreamWorker> find(const std::vector<std::shared_ptr<StreamWorker>>& workers, const std::string& name) {
  const auto found = std::ranges::find(workers, name, &StreamWorker::name);
  return found == workers.end() ? nullptr : *found;
}

}  // namespace

Daemon::Daemon(Config config, const Backend& backend, const std::vector<std::string>& may_discard)
    : backend_(backend),
      run_(new_run_id()),
      config_(std::move(config)),
      state_dir_(config_.settings.text(kStateDir)),
      context_(1, kMostSockets),
      gate_(context_, Access(config_)),
      publisher_(context_, config_.settings, gate_, run_),
      ingest_(context_, config_.settings, gate_, run_),
      control_(context_, config_.settings, gate_),
      http_(config_.settings, gate_, [this] { return snapshot(); }) {
  check_streams(config_, may_discard, "run CONFIG");
  take_on(config_, *gate_.access(), "the start of millwatch");
  control_.start([this](v1::ControlRequest request, const Answer& answer) { serve(std::move(request), answer); });
  http_.start();
  spdlog::info("listening: ingest {}, events {}, control {}, {}://{}/metrics", ingest_endpoint(), events_endpoint(),
               control_endpoint(), config_.settings.has(kTlsKey) ? "https" : "http", http_address());
}

Daemon::~Daemon() {
  control_.stop();
  if (reloading_.valid()) reloading_.wait();
  ingest_.stop();
}

Daemon::Workers Daemon::workers() const {
  const std::lock_guard lock(mutex_);
  return workers_;
}

std::shared_ptr<StreamWorker> Daemon::worker_of(const std::string& stream) const {
  const Workers all = workers();
  if (auto worker = find(all, stream)) return worker;
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &StreamWorker::name);
  throw InputError(no_such_stream(stream, names));
}

/// Finds all that could keep a stream from starting, before any is touched.
void Daemon::check_streams(const Config& config, const std::vector<std::string>& may_discard,
                           std::string_view command) {
  for (const std::string& name : may_discard) config.stream(name);
  const Workers running = workers();
  for (const StreamConfig& stream : config.streams) {
    bool needs_baseline = true;
    if (const auto worker = find(running, stream.name)) {
      const StreamConfig old = worker->config();
      const StreamStatus status = worker->status();
      const std::string shape = old.kind->shape(old.settings);
      if (status.rows.received > 0 || status.progress.learned > 0 || !status.started ||
          !status.storage_failure.empty()) {
        expect_model_kept(stream, shape, may_discard, command);
      }
      needs_baseline = status.progress.learned < 1 || shape != stream.kind->shape(stream.settings);
    } else if (const store::StreamStore& store = state_dir_.of(stream.name); store.fed()) {
      expect_model_kept(stream, store.database().checkpoint().shape(), may_discard, command);
    }
    // At the start, a baseline file that will not do stops the daemon. Later it must not stop a stream.
    if (needs_baseline && !running.empty()) Engine(stream, *cpu_).load_baseline();
  }
}

/// Says what has changed.
std::string Daemon::take_on(Config config, Access access, const std::string& who) {
  const Workers before = workers();
  Workers after;
  std::vector<std::string> changes;
  std::vector<std::future<void>> reconfigured;
  for (const StreamConfig& stream : config.streams) {
    std::shared_ptr<StreamWorker> worker = find(before, stream.name);
    if (!worker) {
      store::StreamStore& store = state_dir_.of(stream.name);
      publisher_.add_stream(stream.name, store.database());
      worker = std::make_shared<StreamWorker>(stream, StreamWorker::Backends{backend_, *cpu_}, store, publisher_);
      changes.push_back(stream.name + " is new");
    } else if (const auto keys = stream.differences(worker->config()); !keys.empty()) {
      const auto taken = std::make_shared<std::promise<void>>();
      reconfigured.push_back(taken->get_future());
      worker->reconfigure(stream, who, [taken](const auto&) { taken->set_value(); });
      changes.push_back(fmt::format("{} has another {}", stream.name, list_some(keys, 12)));
    }
    after.push_back(std::move(worker));
  }
  for (const auto& taken : reconfigured) taken.wait();
  if (gate_.replace(std::move(access))) publisher_.hang_up();
  ingest_.serve(after);
  {
    const std::lock_guard lock(mutex_);
    workers_ = after;
  }
  for (const auto& worker : before) {
    if (find(after, worker->name())) continue;
    worker->stop(true);
    publisher_.drop_trends(worker->name());
    changes.push_back(worker->name() + " is removed, and its folder stays in state_dir");
  }
  start_pushers(config.settings);
  if (const auto keys = config.settings.differences(config_.settings); !keys.empty()) {
    changes.push_back("the daemon has another " + list_some(keys, 12));
  }
  config_ = std::move(config);
  return changes.empty() ? "no setting has changed" : fmt::to_string(fmt::join(changes, "; "));
}

void Daemon::start_pushers(const Settings& settings) {
  const Duration repeat = settings.duration(kAlertmanagerRepeat);
  Pushers pushers;  // the old ones end after the lock
  const std::lock_guard lock(mutex_);
  for (const Url& url : alertmanager_urls(settings)) {
    const auto running = std::ranges::find(pushers_, url.origin + url.prefix, &AlertPusher::url);
    pushers.push_back(running != pushers_.end() ? *running : std::make_shared<AlertPusher>(url, repeat, publisher_));
    pushers.back()->repeat_every(repeat);
  }
  std::swap(pushers_, pushers);
}

v1::ControlReply Daemon::reload(const v1::ReloadRequest& request) {
  const std::lock_guard reloading(reload_mutex_);
  v1::ControlReply reply;
  try {
    Config next = load_config(config_.file);
    expect_reloadable(config_, next);
    Access access(next);
    if (access.secret_key != gate_.access()->secret_key) {
      throw next.settings.error(kOwnKey, "the daemon's own key can change only with a restart");
    }
    check_streams(next, {request.discard().begin(), request.discard().end()}, "reload");
    spdlog::set_level(spdlog::level::from_str(next.settings.text(kLogLevel)));
    reply.set_done("Reloaded: " + take_on(std::move(next), std::move(access), printable(request.who())));
    spdlog::info("{} (by {})", reply.done(), printable(request.who()));
  } catch (const std::exception& error) {
    reply = error_reply(fmt::format("not reloaded, and nothing has changed: {}", error.what()),
                        dynamic_cast<const InputError*>(&error) == nullptr);
    spdlog::error("{}", reply.error());
  }
  const std::lock_guard lock(mutex_);
  reload_failed_ = reply.has_error();
  return reply;
}

void Daemon::serve(v1::ControlRequest request, const Answer& answer) {
  v1::ControlReply reply;
  switch (request.body_case()) {
    case v1::ControlRequest::kStatus:
      *reply.mutable_status() = status();
      return answer(std::move(reply));
    case v1::ControlRequest::kHistory:
      *reply.mutable_history() = publisher_.history(request.history());
      return answer(std::move(reply));
    case v1::ControlRequest::kModel:
      return worker_of(request.model().stream())->describe_model(answer);
    case v1::ControlRequest::kCommand:
      return worker_of(request.command().stream())->operate(request.command(), answer);
    case v1::ControlRequest::kReload:
      if (reloading_.valid() && reloading_.wait_for(std::chrono::milliseconds{100}) != std::future_status::ready) {
        return answer(error_reply("another reload is under way; try again later", true));
      }
      reloading_ = std::async(std::launch::async, [this, request, answer] { answer(reload(request.reload())); });
      return;
    case v1::ControlRequest::BODY_NOT_SET:
      throw InputError("this is the control socket; send a millwatch.v1.ControlRequest");
  }
}

v1::Status Daemon::status() const {
  v1::Status status = publisher_.status();
  for (const auto& worker : workers()) {
    v1::Status::Stream& stream = (*status.mutable_streams())[worker->name()];
    *stream.mutable_info() = worker->config().info();
    if (const auto first = publisher_.first_trend(worker->name())) set_time(*stream.mutable_first(), *first);
    if (const auto last = worker->status().progress.time) set_time(*stream.mutable_last(), *last);
  }
  return status;
}

bool Daemon::ready(std::chrono::milliseconds wait) const {
  const auto deadline = std::chrono::steady_clock::now() + wait;
  bool all = true;
  for (const auto& worker : workers()) {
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
                    .alarms = publisher_.alarms(),
                    .trends = publisher_.trends(),
                    .time = wall_time()};
  const std::lock_guard lock(mutex_);
  for (const auto& worker : workers_) snapshot.streams.push_back(worker->status());
  for (const auto& pusher : pushers_) snapshot.alertmanagers[pusher->url()] = pusher->trouble();
  snapshot.reload_failed = reload_failed_;
  return snapshot;
}

}  // namespace millwatch
