#include "daemon/runtime/daemon.hpp"

#include <spdlog/spdlog.h>

#include "daemon/cluster/member.hpp"
#include "daemon/cluster/replica.hpp"
#include "daemon/config/cluster.hpp"
#include "daemon/feeds/influx/inlet.hpp"
#include "daemon/publish/control_errors.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/reload.hpp"
#include "millwatch/v1/views.pb.h"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/faults/fault_settings.hpp"

namespace millwatch {
namespace {

using sensors::faults::kCalibration;

/// Each stream may connect to two sockets of the plant's.
constexpr int kMostSockets = 16384;

/// Each serves some of the connections, so that cameras' frames do not hold up all senders' rows.
int socket_threads() { return static_cast<int>(std::clamp(std::thread::hardware_concurrency() / 4, 1U, 4U)); }

std::shared_ptr<StreamWorker> find(const std::vector<std::shared_ptr<StreamWorker>>& workers, const std::string& name) {
  const auto found = std::ranges::find(workers, name, &StreamWorker::name);
  return found == workers.end() ? nullptr : *found;
}

std::vector<std::string> names_of(const std::vector<std::shared_ptr<StreamWorker>>& workers) {
  std::vector<std::string> names(workers.size());
  std::ranges::transform(workers, names.begin(), &StreamWorker::name);
  return names;
}

}  // namespace

Daemon::Daemon(Config config, const Backend& backend, const std::vector<std::string>& may_discard)
    : backend_(backend),
      run_(new_run_id()),
      nats_(config.settings.has(kNats) ? std::make_unique<cluster::Nats>(config.settings) : nullptr),
      vault_(nats_ ? std::make_unique<cluster::Vault>(*nats_, config.settings) : nullptr),
      config_(std::move(config)),
      state_dir_(config_.settings.text(kStateDir)),
      context_(socket_threads(), kMostSockets),
      gate_(context_, Access(config_)),
      publisher_(context_, config_.settings, gate_, run_),
      ingest_(context_, config_.settings, gate_, run_),
      control_(context_, config_.settings, gate_),
      member_(nats_ ? std::make_unique<cluster::Member>(config_, *nats_, publisher_, static_cast<web::Plant&>(*this))
                    : nullptr),
      http_(config_.settings, gate_, front()) {
  if (member_) {
    spdlog::info("worker {} of {}, with {} of the {} streams", member_->peers().index(), member_->peers().count(),
                 own_streams(config_).size(), config_.streams.size());
    state_dir_.use_mirrors(
        [this](const std::string& stream) { return std::make_unique<cluster::Replica>(*vault_, stream); },
        config_.settings.text(kClusterName));
    ingest_.send_on([this](const std::string& stream) { return member_->peers().ingest_of(stream); });
  }
  check_streams(config_, may_discard, "run CONFIG");
  take_on(config_, *gate_.access(), "the start of millwatch");
  if (member_) member_->start(ingest_endpoint());
  control_.start([this](const v1::ControlRequest& request, const Answer& answer) { front().serve(request, answer); });
  http_.start();
  const char* scheme = config_.settings.has(kTlsKey) ? "https" : "http";
  spdlog::info("listening: ingest {}, events {}, control {}, {}://{}/metrics", ingest_endpoint(), events_endpoint(),
               control_endpoint(), scheme, http_address());
  spdlog::info("the console is at {}://{}/", scheme, http_address());
}

Daemon::~Daemon() {
  control_.stop();
  if (vault_) vault_->wind_down();
  if (reloading_.valid()) reloading_.wait();
  feeds_.serve({});
  ingest_.stop();
  if (member_) member_->stop();
}

web::Plant& Daemon::front() { return member_ ? static_cast<web::Plant&>(*member_) : *this; }

void Daemon::expect_in_charge() const {
  if (vault_) vault_->expect_in_charge();
}

Daemon::Workers Daemon::workers() const {
  const std::lock_guard lock(mutex_);
  return workers_;
}

std::shared_ptr<StreamWorker> Daemon::worker_of(const std::string& stream) const {
  const Workers all = workers();
  if (auto worker = find(all, stream)) return worker;
  throw InputError(no_such_stream(stream, names_of(all)));
}

/// Finds all that could keep a stream from starting, before any is touched.
void Daemon::check_streams(const Config& config, const std::vector<std::string>& may_discard,
                           std::string_view command) {
  for (const std::string& name : may_discard) config.stream(name);
  const Workers running = workers();
  const std::vector<StreamConfig> streams = own_streams(config);
  std::vector<std::string> added;
  for (const StreamConfig& stream : streams) {
    if (find(running, stream.name)) continue;
    // Its folder may have been removed or replaced since it was last open.
    publisher_.drop_stream(added.emplace_back(stream.name));
    state_dir_.close(stream.name);
  }
  state_dir_.open(added);
  for (const StreamConfig& stream : streams) {
    bool needs_baseline = true;
    bool new_calibration = true;
    if (const auto worker = find(running, stream.name)) {
      const StreamConfig old = worker->config();
      const StreamStatus status = worker->status();
      const std::string shape = old.kind->shape(old.settings);
      if (status.rows.received > 0 || status.progress.learned > 0 || !status.started ||
          !status.storage_failure.empty()) {
        expect_model_kept(stream, shape, may_discard, command);
      }
      new_calibration = old.settings.text(kCalibration) != stream.settings.text(kCalibration);
      needs_baseline = status.progress.learned < 1 || shape != stream.kind->shape(stream.settings);
    } else {
      const store::StreamStore& store = state_dir_.of(stream.name);
      if (store.fed()) expect_model_kept(stream, store.database().checkpoint().shape(), may_discard, command);
    }
    // At the start, a file that will not do stops the daemon. Later it must not stop a stream.
    if (running.empty() || !(needs_baseline || new_calibration)) continue;
    Engine trial(stream, *cpu_);
    trial.load_calibration();
    if (needs_baseline) trial.load_baseline();
  }
}

/// Says what has changed.
std::string Daemon::take_on(Config config, Access access, const std::string& who) {
  const Workers before = workers();
  const std::vector<StreamConfig> streams = own_streams(config);
  std::vector<std::string> removed = before.empty() ? state_dir_.streams() : names_of(before);
  for (const StreamConfig& stream : streams) std::erase(removed, stream.name);
  // Alertmanagers are to hear of every alarm that ends from here on.
  for (const StreamConfig& stream : streams) {
    if (!find(before, stream.name)) publisher_.add_stream(stream.name, state_dir_.of(stream.name).database());
  }
  if (before.empty())
    std::erase_if(removed, [&](const std::string& name) {
      return !try_on_removed(name, [&](auto& store) { publisher_.add_stream(name, store.database()); });
    });
  start_pushers(config.settings);

  Workers after;
  std::vector<std::string> changes;
  std::vector<std::future<std::string>> warnings;
  for (const StreamConfig& stream : streams) {
    std::shared_ptr<StreamWorker> worker = find(before, stream.name);
    if (!worker) {
      worker = std::make_shared<StreamWorker>(stream, StreamWorker::Backends{backend_, *cpu_},
                                              state_dir_.of(stream.name), publisher_);
      changes.push_back(stream.name + " is new");
    } else if (const auto keys = stream.differences(worker->config()); !keys.empty()) {
      const auto taken = std::make_shared<std::promise<std::string>>();
      warnings.push_back(taken->get_future());
      worker->reconfigure(stream, who, [taken](const v1::ControlReply& reply) { taken->set_value(reply.done()); });
      changes.push_back(fmt::format("{} has a new setting for {}", stream.name, list_some(keys, 12)));
    }
    after.push_back(std::move(worker));
  }
  for (const auto& taken : warnings) taken.wait();
  if (gate_.replace(std::move(access))) publisher_.hang_up();
  if (member_) member_->peers().follow(config);
  ingest_.serve(after);
  feeds_.serve(after);
  {
    const std::lock_guard lock(mutex_);
    workers_ = after;
  }
  for (const std::string& name : removed) {
    if (const auto worker = find(before, name)) worker->stop();
    publisher_.drop_trends(name);
    publisher_.set_unstored(name, std::nullopt);
    try_on_removed(name, [&](auto& store) { publisher_.publish(retire(name, store)); });
    changes.push_back(name + " is removed, and its folder stays in state_dir");
  }
  if (const auto keys = config.settings.differences(config_.settings); !keys.empty()) {
    changes.push_back("the daemon has a new setting for " + list_some(keys, 12));
  }
  config_ = std::move(config);
  std::string outcome = changes.empty() ? "no setting has changed." : fmt::format("{}.", fmt::join(changes, "; "));
  for (auto& taken : warnings) {
    if (const std::string warning = taken.get(); !warning.empty()) outcome += " Warning: " + warning;
  }
  return outcome;
}

/// The store of a stream that is no longer wanted must not hold up the others.
bool Daemon::try_on_removed(const std::string& stream, const std::function<void(store::StreamStore&)>& work) try {
  work(state_dir_.of(stream));
  return true;
} catch (const std::runtime_error& error) {
  spdlog::warn("{} is not in the settings, and its alarms are dropped without an event: {}", stream, error.what());
  publisher_.drop_stream(stream);
  return false;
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
    reply = error_reply(error, "not reloaded, and nothing has changed: ");
    spdlog::error("{}", reply.error());
  }
  const std::lock_guard lock(mutex_);
  reload_refused_ = reply.has_error();
  return reply;
}

void Daemon::serve(const v1::ControlRequest& request, const Answer& answer) {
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
    case v1::ControlRequest::kMeters:
      return worker_of(request.meters().stream())->describe_meters(request.meters(), answer);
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

std::future<Sketch> Daemon::view(const std::string& stream, const v1::ViewRequest& request) {
  return worker_of(stream)->view(request);
}

v1::Overview Daemon::overview(const web::AlarmList& alarms) const { return overview_of(vitals(), alarms, publisher_); }

v1::cluster::Written Daemon::write(const v1::cluster::Write& request) {
  if (const auto inlet = feeds_.inlet_of(request.stream())) return inlet->write(request);
  if (worker_of(request.stream())->config().takes_readings()) throw std::runtime_error("millwatch is stopping");
  throw InputError(request.stream() + " takes no line protocol; that is for streams of sensors and meters");
}

bool Daemon::is_alive() const {
  bool alive = true;
  for (const auto& worker : workers()) {
    if (worker->has_run()) continue;
    spdlog::error("the thread of {} is stuck", worker->name());
    alive = false;
  }
  return alive;
}

Snapshot Daemon::snapshot() const {
  Snapshot snapshot = vitals();
  snapshot.alarms = publisher_.alarm_counts();
  snapshot.trends = publisher_.trends();
  snapshot.cards = backend_.cards();
  return snapshot;
}

Snapshot Daemon::vitals() const {
  Snapshot snapshot{.device = backend_.kind(),
                    .device_description = backend_.description(),
                    .strays = ingest_.strays(),
                    .time = wall_time(),
                    .feed_problems = feeds_.log().counts(),
                    .feed_troubles = feeds_.log().recent()};
  const std::lock_guard lock(mutex_);
  for (const auto& worker : workers_) snapshot.streams.push_back(worker->status());
  for (const auto& pusher : pushers_) snapshot.alertmanagers[pusher->url()] = pusher->trouble();
  snapshot.reload_refused = reload_refused_;
  return snapshot;
}

}  // namespace millwatch
