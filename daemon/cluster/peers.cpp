#include "daemon/cluster/peers.hpp"

#include <spdlog/spdlog.h>

#include <ranges>

#include "daemon/config/cluster.hpp"
#include "daemon/publish/control_errors.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"

namespace millwatch::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kNewsPeriod = 500ms;
constexpr Duration kNewsPatience = 5s;

}  // namespace

Peers::Peers(const Config& config, Calls& calls, Publisher& own)
    : index_(worker_index(config.settings)), calls_(calls), own_(own), peers_(config.settings.integer(kWorkers)) {
  follow(config);
  peers_[index_].trouble.clear();
  for (int worker = 0; worker < count(); ++worker) {
    if (worker == index_) continue;
    threads_.emplace_back([this, worker](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      for (std::condition_variable_any never; !stop.stop_requested();
           never.wait_for(lock, stop, kNewsPeriod, [] { return false; }))
        refresh(worker);
    });
  }
}

void Peers::stop() {
  stopped_ = true;
  threads_.clear();
}

void Peers::follow(const Config& config) {
  const std::lock_guard lock(mutex_);
  streams_.clear();
  for (const StreamConfig& stream : config.streams)
    streams_[stream.name] = {owner_of(stream, config.settings), std::string(stream.kind->name)};
}

int Peers::worker_of(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = streams_.find(stream); found != streams_.end()) return found->second.worker;
  const auto names = std::views::keys(streams_);
  throw InputError(no_such_stream(stream, std::vector(names.begin(), names.end())));
}

std::optional<std::string> Peers::ingest_of(const std::string& stream) const {
  const int worker = worker_of(stream);
  const std::lock_guard lock(mutex_);
  return worker == index_ ? std::nullopt : std::optional(peers_[worker].summary.ingest());
}

bool Peers::answers(int worker) const {
  const std::lock_guard lock(mutex_);
  return peers_[worker].trouble.empty() && !stopped_;
}

void Peers::note_trouble(int worker, const std::string& why) const {
  const std::lock_guard lock(mutex_);
  if (std::exchange(peers_[worker].trouble, why).empty() && !stopped_)
    spdlog::error("worker {} is out of reach: {}", worker, why);
}

wire::Reply Peers::ask(int worker, const wire::Request& request) const try {
  if (!answers(worker)) refresh(worker);
  const auto run = [&] {
    const std::lock_guard lock(mutex_);
    return peers_[worker].summary.heartbeat().daemon_run();
  };
  if (!answers(worker))
    throw std::runtime_error(fmt::format("worker {}, which has that stream, is out of reach", worker));
  wire::Reply reply = calls_.ask(worker, request, [&, asked = run()] { return answers(worker) && run() == asked; });
  throw_if_error(reply.control());
  return reply;
} catch (const NatsError& error) {
  note_trouble(worker, error.what());
  throw std::runtime_error(
      fmt::format("worker {}, which has that stream, has not answered ({})", worker, error.what()));
}

void Peers::refresh(int worker, bool whole) const try {
  Peer& peer = peers_[worker];
  const std::lock_guard asking(peer.asking);
  wire::Request request;
  request.mutable_summary()->set_daemon_run(whole ? 0 : peer.summary.heartbeat().daemon_run());
  request.mutable_summary()->set_revision(peer.summary.revision());
  wire::Reply reply =
      calls_.ask(worker, request, [&, end = uptime() + kNewsPatience] { return !stopped_ && uptime() < end; });
  wire::Summary& summary = *reply.mutable_summary();
  if (std::cmp_not_equal(summary.workers(), count()))
    return note_trouble(worker,
                        fmt::format("it has {} for cluster.workers, and this one {}", summary.workers(), count()));

  const std::lock_guard lock(mutex_);
  if (!std::exchange(peer.trouble, "").empty()) spdlog::info("worker {} answers", worker);
  if (summary.revision() != peer.summary.revision() ||
      summary.heartbeat().daemon_run() != peer.summary.heartbeat().daemon_run())
    ++revision_;
  if (summary.has_status()) {
    peer.status = std::move(*summary.mutable_status());
    summary.clear_status();
  }
  peer.summary = std::move(summary);
  own_.set_others(others());
} catch (const NatsError& error) {
  note_trouble(worker, error.what());
}

void Peers::refresh_all(bool whole) const {
  for (int worker = 0; worker < count(); ++worker) {
    if (worker != index_ && answers(worker)) refresh(worker, whole);
  }
}

v1::Heartbeat Peers::others() const {
  v1::Heartbeat all;
  for (const Peer& peer : peers_) all.MergeFrom(peer.summary.heartbeat());
  all.clear_daemon_run();
  all.clear_time();
  return all;
}

void Peers::add_to(v1::Status& status) const {
  for (const std::string& trouble : troubles()) status.add_troubles(trouble);
  const std::lock_guard lock(mutex_);
  status.mutable_heartbeat()->MergeFrom(others());
  for (const Peer& peer : peers_) {
    status.mutable_alarms()->MergeFrom(peer.status.alarms());
    status.mutable_streams()->insert(peer.status.streams().begin(), peer.status.streams().end());
  }
  std::ranges::sort(status.mutable_alarms()->pointer_begin(), status.mutable_alarms()->pointer_end(), {},
                    [](const v1::Event* event) -> const std::string& { return event->alarm().id(); });
}

void Peers::add_to(v1::Overview& overview) const {
  for (const std::string& trouble : troubles()) overview.add_troubles(trouble);
  const std::lock_guard lock(mutex_);
  std::map<std::string, v1::Overview::Stream> all;
  for (const v1::Overview::Stream& stream : overview.streams()) all[stream.name()] = stream;
  for (int worker = 0; worker < count(); ++worker) {
    const v1::Overview& theirs = peers_[worker].summary.overview();
    for (const v1::Overview::Stream& stream : theirs.streams()) all.try_emplace(stream.name(), stream);
    if (!peers_[worker].trouble.empty()) continue;
    for (const std::string& trouble : theirs.troubles())
      overview.add_troubles(fmt::format("Worker {}: {}", worker, trouble));
  }
  for (const auto& [name, place] : streams_) {
    if (all.contains(name) && peers_[place.worker].trouble.empty()) continue;
    v1::Overview::Stream& stream = all[name];
    stream.set_name(name);
    stream.set_kind(place.kind);
    stream.set_health(v1::Overview::STOPPED);
    stream.set_trouble(fmt::format("worker {} {}", place.worker,
                                   peers_[place.worker].trouble.empty() ? "has other settings" : "is out of reach"));
    stream.clear_rows_per_second();
  }
  overview.clear_streams();
  for (auto& [name, stream] : all) *overview.add_streams() = std::move(stream);
}

std::vector<v1::Event> Peers::alarms() const {
  v1::Status status = own_.status();
  add_to(status);
  return {std::make_move_iterator(status.mutable_alarms()->begin()),
          std::make_move_iterator(status.mutable_alarms()->end())};
}

std::uint64_t Peers::alarm_revision() const {
  const std::lock_guard lock(mutex_);
  return own_.alarm_revision() + revision_;
}

std::vector<std::string> Peers::streams() const {
  std::vector<std::string> names = own_.streams();
  const std::lock_guard lock(mutex_);
  for (const auto& [name, place] : streams_) {
    if (place.worker != index_) names.push_back(name);
  }
  return names;
}

Cursor Peers::latest() const {
  Cursor all = own_.latest();
  const std::lock_guard lock(mutex_);
  for (const Peer& peer : peers_)
    all.insert(peer.summary.heartbeat().latest().begin(), peer.summary.heartbeat().latest().end());
  return all;
}

std::vector<store::StoredEvent> Peers::stored_in(const std::vector<Stretch>& stretches) const {
  std::map<int, wire::Request> requests;
  std::vector<Stretch> own;
  for (const Stretch& stretch : stretches) {
    const std::lock_guard lock(mutex_);
    const auto holder = std::ranges::find_if(
        peers_, [&](const Peer& peer) { return peer.summary.heartbeat().latest().contains(stretch.topic); });
    if (holder == peers_.end()) {
      own.push_back(stretch);
      continue;
    }
    wire::Stretches::Stretch& wanted =
        *requests[static_cast<int>(holder - peers_.begin())].mutable_stored()->add_stretches();
    wanted.set_topic(stretch.topic);
    wanted.set_after(stretch.after);
    wanted.set_most(stretch.most);
  }
  std::vector<store::StoredEvent> events = own_.stored_in(own);
  for (const auto& [worker, request] : requests) {
    if (!answers(worker)) continue;
    try {
      const wire::Reply reply = ask(worker, request);
      for (int i = 0; i < reply.stored().events_size(); ++i)
        events.push_back({from_ns(reply.stored().recorded_ns().at(i)), reply.stored().events(i)});
    } catch (const std::runtime_error& error) {
      if (answers(worker)) note_trouble(worker, error.what());
    }
  }
  return events;
}

std::vector<std::string> Peers::troubles() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> sentences;
  for (int worker = 0; worker < count(); ++worker) {
    if (peers_[worker].trouble.empty()) continue;
    sentences.push_back(
        as_utf8(fmt::format("Worker {} is out of reach ({}). Its streams may be unwatched, their alarms are "
                            "not up to date, and their history is missing",
                            worker, peers_[worker].trouble)));
  }
  return sentences;
}

}  // namespace millwatch::cluster
