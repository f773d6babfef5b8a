#include "daemon/publish/publisher.hpp"

#include <spdlog/spdlog.h>

#include <ranges>

#include "daemon/feeds/sockets.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/alarms/alarm_desk.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::milliseconds kHeartbeatPeriod{500};
constexpr std::int64_t kLargestSubscription = 1024;
constexpr int kMostBinds = 100;
/// So many of a stream's last trends are read at the start, to fill the gauges before its next hop.
constexpr int kRecalledTrends = 1000;

void log(const v1::Event& event) {
  const auto level = is_routine(event)                                                ? spdlog::level::debug
                     : is_own_trouble(event.alarm().kind()) && event.alarm().active() ? spdlog::level::err
                                                                                      : spdlog::level::info;
  if (spdlog::should_log(level)) spdlog::log(level, "{}", to_text(event));
}

void count(AlarmCounts& counts, const v1::Event& event, int change) {
  counts[{event.stream(), event.alarm().kind(), event.alarm().state()}] += change;
}

}  // namespace

Publisher::Publisher(zmq::context_t& context, const Settings& settings, const Gate& gate, std::uint64_t run)
    : context_(context), gate_(gate), socket_(new_socket()), endpoint_(bind(socket_, settings, kListenEvents)) {
  heartbeat_.set_daemon_run(run);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    // The last one goes out after the stop, so that a console can tell whether it has everything.
    while (!stop.stop_requested()) {
      never.wait_for(lock, stop, kHeartbeatPeriod, [] { return false; });
      v1::Heartbeat all = others_;
      all.MergeFrom(own_heartbeat());
      send(socket_, {"heartbeat"}, all);
    }
  });
}

zmq::socket_t Publisher::new_socket() const {
  zmq::socket_t socket = open_socket(context_, zmq::socket_type::pub);
  socket.set(zmq::sockopt::sndhwm, 20000);
  socket.set(zmq::sockopt::maxmsgsize, kLargestSubscription);
  gate_.guard(socket, Right::kWatch);
  return socket;
}

void Publisher::hang_up() {
  Settings same({&kListenEvents});
  same.set(kListenEvents, {endpoint_}, "");
  const std::lock_guard lock(mutex_);
  socket_.set(zmq::sockopt::linger, 0);
  socket_ = new_socket();
  // ZeroMQ gives the address up in the background.
  for (int tries = 1;; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    try {
      bind(socket_, same, kListenEvents);
      return;
    } catch (const std::runtime_error& error) {
      if (tries == kMostBinds)
        return spdlog::error("consoles get events only by asking until a restart: {}", error.what());
    }
  }
}

void Publisher::add_stream(const std::string& stream, const store::Database& database) {
  const auto& latest = database.head().latest();
  const std::string topic = "trend/" + stream;
  const std::uint64_t trends = latest.contains(topic) ? latest.at(topic) : 0;
  const auto first = database.events_after(topic, 0, 1);
  const auto recent =
      database.events_after(topic, trends - std::min<std::uint64_t>(trends, kRecalledTrends), kRecalledTrends);
  const v1::stored::Desk desk = database.desk();

  const std::lock_guard lock(mutex_);
  databases_[stream] = &database;
  (*heartbeat_.mutable_stores())[stream] = database.checkpoint().store();
  for (const auto& [name, sequence] : latest) (*heartbeat_.mutable_latest())[name] = sequence;
  for (const auto* events : {&first, &recent}) {
    for (const store::StoredEvent& stored : *events) note(stored.event);
  }
  for (const auto& entry : desk.entries()) note(entry.shown());
}

void Publisher::drop_trends(const std::string& stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(trends_, [&](const auto& entry) { return std::get<0>(entry.first) == stream; });
}

void Publisher::drop_stream(const std::string& stream) {
  drop_trends(stream);
  const std::scoped_lock lock(reading_, mutex_);
  if (databases_.erase(stream) == 0) return;
  for (const auto& [topic, sequence] : Cursor(heartbeat_.latest().begin(), heartbeat_.latest().end())) {
    if (stream_of(topic) == stream) heartbeat_.mutable_latest()->erase(topic);
  }
  heartbeat_.mutable_stores()->erase(stream);
  first_trends_.erase(stream);
  unstored_.erase(stream);
  std::erase_if(alarms_, [&](const auto& entry) { return entry.second->stream() == stream; });
  std::erase_if(counts_, [&](const auto& entry) { return std::get<0>(entry.first) == stream; });
  ++alarm_revision_;
}

/// Each takes the lock by itself, so that a fleet's trends hold up no other stream's alarm.
void Publisher::publish(const std::vector<v1::Event>& events) {
  for (const v1::Event& event : events) {
    const std::string topic = topic_of(event);
    std::vector<zmq::message_t> frames = frames_of({topic}, event);
    const std::lock_guard lock(mutex_);
    (*heartbeat_.mutable_latest())[topic] = event.sequence();
    note(event);
    send(socket_, std::move(frames));
  }
  for (const v1::Event& event : events) log(event);
}

void Publisher::note(const v1::Event& event) {
  if (!is_routine(event)) ++alarm_revision_;
  if (event.has_trend()) {
    if (!event.trend().itemised()) trends_[{event.stream(), event.trend().name(), event.trend().subject()}] = event;
    first_trends_.try_emplace(event.stream(), time_of(event.time()));
  } else if (event.has_alarm()) {
    if (const auto before = alarms_.extract(event.alarm().id())) count(counts_, *before.mapped(), -1);
    if (!is_current(event.alarm())) return;
    alarms_[event.alarm().id()] = std::make_shared<v1::Event>(event);
    count(counts_, event, 1);
  } else if (event.has_baseline()) {
    // The states of another model may be gone.
    std::erase_if(trends_, [&](const auto& entry) { return std::get<0>(entry.first) == event.stream(); });
  }
}

void Publisher::set_unstored(const std::string& stream, std::optional<v1::Event> alarm) {
  if (alarm) log(*alarm);
  const std::lock_guard lock(mutex_);
  ++alarm_revision_;
  unstored_.erase(stream);
  if (!alarm) return;
  send(socket_, {topic_of(*alarm)}, *alarm);
  unstored_[stream] = std::make_shared<v1::Event>(std::move(*alarm));
}

void Publisher::set_others(v1::Heartbeat others) {
  const std::lock_guard lock(mutex_);
  others_ = std::move(others);
}

v1::Heartbeat Publisher::heartbeat() const {
  const std::lock_guard lock(mutex_);
  return own_heartbeat();
}

v1::Heartbeat Publisher::own_heartbeat() const {
  v1::Heartbeat heartbeat = heartbeat_;
  set_time(*heartbeat.mutable_time(), wall_time());
  for (const auto& [stream, event] : unstored_) *heartbeat.add_unstored() = *event;
  return heartbeat;
}

std::vector<Publisher::SharedEvent> Publisher::current_alarms() const {
  std::vector<SharedEvent> events;
  events.reserve(alarms_.size() + unstored_.size());
  for (const auto& [id, event] : alarms_) events.push_back(event);
  const auto id_of = [](const SharedEvent& event) -> const std::string& { return event->alarm().id(); };
  for (const auto& [stream, event] : unstored_) {
    const auto place = std::ranges::lower_bound(events, id_of(event), {}, id_of);
    if (place != events.end() && id_of(*place) == id_of(event)) {
      *place = event;
    } else {
      events.insert(place, event);
    }
  }
  return events;
}

v1::Status Publisher::status() const {
  v1::Status status;
  status.set_events_endpoint(endpoint_);
  std::unique_lock lock(mutex_);
  *status.mutable_heartbeat() = own_heartbeat();
  const std::vector<SharedEvent> alarms = current_alarms();
  lock.unlock();
  for (const SharedEvent& event : alarms) *status.add_alarms() = *event;
  return status;
}

AlarmCounts Publisher::alarm_counts() const {
  const std::lock_guard lock(mutex_);
  AlarmCounts counts = counts_;
  for (const auto& [stream, event] : unstored_) {
    if (const auto stored = alarms_.find(event->alarm().id()); stored != alarms_.end())
      count(counts, *stored->second, -1);
    count(counts, *event, 1);
  }
  return counts;
}

std::vector<v1::Event> Publisher::alarms() const {
  v1::Status now = status();
  return {std::make_move_iterator(now.mutable_alarms()->begin()), std::make_move_iterator(now.mutable_alarms()->end())};
}

std::uint64_t Publisher::alarm_revision() const {
  const std::lock_guard lock(mutex_);
  return alarm_revision_;
}

LastTrends Publisher::trends() const {
  const std::lock_guard lock(mutex_);
  return trends_;
}

std::optional<double> Publisher::last_value(const std::string& stream, const std::string& trend) const {
  const std::lock_guard lock(mutex_);
  const auto last = trends_.find({stream, trend, ""});
  return last != trends_.end() ? std::optional(last->second.trend().value()) : std::nullopt;
}

std::optional<TimePoint> Publisher::first_trend(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  return first_trends_.contains(stream) ? std::optional(first_trends_.at(stream)) : std::nullopt;
}

std::vector<std::string> Publisher::streams() const {
  const std::lock_guard lock(mutex_);
  const auto names = std::views::keys(databases_);
  return {names.begin(), names.end()};
}

Cursor Publisher::latest() const {
  const std::lock_guard lock(mutex_);
  return {heartbeat_.latest().begin(), heartbeat_.latest().end()};
}

std::shared_ptr<const v1::Event> Publisher::unstored_of(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  return unstored_.contains(stream) ? unstored_.at(stream) : nullptr;
}

std::uint64_t Publisher::latest_of(const std::string& topic) const {
  const std::lock_guard lock(mutex_);
  return heartbeat_.latest().contains(topic) ? heartbeat_.latest().at(topic) : 0;
}

std::vector<store::StoredEvent> Publisher::stored_in(const std::vector<Stretch>& stretches) const {
  std::vector<store::StoredEvent> events;
  for (const auto& [topic, after, most] : stretches) {
    const std::lock_guard reading(reading_);
    std::unique_lock lock(mutex_);
    const auto found = databases_.find(stream_of(topic));
    if (found == databases_.end()) continue;
    const store::Database& database = *found->second;
    lock.unlock();
    std::ranges::move(database.events_after(topic, after, most), std::back_inserter(events));
  }
  return events;
}

}  // namespace millwatch
