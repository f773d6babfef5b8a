#include "daemon/publish/console.hpp"

#include <spdlog/spdlog.h>

#include <charconv>
#include <sstream>

#include "daemon/feeds/sockets.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::seconds kDeadAfter{3};
constexpr std::chrono::milliseconds kShortWait{500};
/// A cursor may say which store its numbers are of.
constexpr std::string_view kStorePrefix = "store/";
constexpr int kMostPerPoll = 10000;

/// A daemon that listens on all its addresses is reached at the host that answered.
std::string reachable(const std::string& events, const std::string& control) {
  const bool anywhere = events.starts_with("tcp://0.0.0.0:") || events.starts_with("tcp://[::]:");
  if (!anywhere || !control.starts_with("tcp://")) return events;
  return control.substr(0, control.rfind(':')) + events.substr(events.rfind(':'));
}

}  // namespace

Cursor parse_cursor(const std::string& text) {
  Cursor cursor;
  if (text == "0") return cursor;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) {
    const auto equals = part.find('=');
    const char* end = part.data() + part.size();
    if (equals == std::string::npos || equals + 1 == part.size() || part.find('/') > equals ||
        std::from_chars(&part[equals + 1], end, cursor[part.substr(0, equals)]).ptr != end) {
      throw InputError(
          fmt::format("--since has '{}'; use 0 for all stored events, or the last number seen of each "
                      "topic, as in alarm/mill=41,trend/mill=900",
                      printable(part)));
    }
  }
  return cursor;
}

Console::Console(ControlClient client, const std::optional<Cursor>& since) : client_(std::move(client)) {
  const v1::Status status = client_.status();
  subscribe(status);
  seen_ = since.value_or(Cursor(status.heartbeat().latest().begin(), status.heartbeat().latest().end()));
  std::erase_if(seen_, [&](const auto& entry) {
    if (entry.first.starts_with(kStorePrefix)) stores_[stream_of(entry.first)] = entry.second;
    return entry.first.starts_with(kStorePrefix);
  });
  for (const v1::Event& event : status.alarms()) {
    if (!since && event.sequence() != 0) ready_.push_back(event);
  }
  on_heartbeat(status.heartbeat());
}

std::vector<v1::Event> Console::poll(std::chrono::milliseconds wait) {
  if (ready_.empty() && (!behind_ || lost_)) wait_readable(events_, wait);
  bool restarted = false;
  for (int i = 0; i < kMostPerPoll && !restarted; ++i) {
    const std::vector<zmq::message_t> frames = receive(events_);
    if (frames.size() != 2) break;
    if (frames[0].to_string_view() == "heartbeat") {
      v1::Heartbeat heartbeat;
      // One of another run may have waited in a queue, so the daemon is asked how things stand now.
      restarted = !parse(frames[1], heartbeat) || heartbeat.daemon_run() != run_;
      if (!restarted) on_heartbeat(heartbeat);
    } else if (v1::Event event; parse(frames[1], event)) {
      on_live(std::move(event));
    }
  }
  if (restarted || uptime() - heard_at_ > kDeadAfter) {
    v1::ControlRequest request;
    request.mutable_status();
    if (const auto reply = client_.try_ask(request, restarted ? kDeadAfter : kShortWait);
        reply && reply->has_status()) {
      subscribe(reply->status());
      on_heartbeat(reply->status().heartbeat());
    } else if (!std::exchange(lost_, true)) {
      spdlog::error("the daemon has stopped answering; no alarms can arrive");
    }
  }
  if (behind_ && !lost_) {
    if (const auto reply = client_.try_ask(history_request(), kDeadAfter)) fetch_missed(*reply);
  }
  return std::exchange(ready_, {});
}

void Console::catch_up(const std::function<void(const std::vector<v1::Event>&)>& show) {
  for (behind_ = true; behind_; show(std::exchange(ready_, {}))) fetch_missed(client_.ask(history_request()));
}

std::string Console::cursor() const {
  std::vector<std::string> parts;
  for (const auto& [topic, sequence] : seen_) {
    if (sequence > 0) parts.push_back(fmt::format("{}={}", topic, sequence));
  }
  for (const auto& [stream, store] : stores_) parts.push_back(fmt::format("{}{}={}", kStorePrefix, stream, store));
  return parts.empty() ? "0" : fmt::to_string(fmt::join(parts, ","));
}

void Console::subscribe(const v1::Status& status) {
  events_ = client_.connect_to(reachable(status.events_endpoint(), client_.endpoint()), zmq::socket_type::sub);
  events_.set(zmq::sockopt::subscribe, "");
}

void Console::on_heartbeat(const v1::Heartbeat& heartbeat) {
  heard_at_ = uptime();
  if (std::exchange(lost_, false)) spdlog::info("the daemon is back");
  for (const auto& [stream, store] : heartbeat.stores()) {
    if (const auto known = std::exchange(stores_[stream], store); known == 0 || known == store) continue;
    spdlog::warn("{} has started with a new store; its earlier alarms no longer stand", stream);
    std::erase_if(seen_, [&](const auto& entry) { return stream_of(entry.first) == stream; });
  }
  if (std::exchange(run_, heartbeat.daemon_run()) != heartbeat.daemon_run()) {
    for (auto& [topic, sequence] : seen_) {
      if (!heartbeat.stores().contains(stream_of(topic))) {
        spdlog::warn("the daemon has no stream for {}", printable(topic));
        continue;
      }
      if (sequence <= (heartbeat.latest().contains(topic) ? heartbeat.latest().at(topic) : 0)) continue;
      spdlog::warn("the daemon has not reached {}={}; showing that topic from its start", printable(topic), sequence);
      sequence = 0;
    }
  }
  for (const auto& [topic, sequence] : heartbeat.latest()) behind_ |= sequence > seen_[topic];
  for (const v1::Event& event : heartbeat.unstored()) on_unstored(event);
}

void Console::on_live(v1::Event event) {
  if (event.sequence() == 0) return on_unstored(event);
  std::uint64_t& seen = seen_[topic_of(event)];
  behind_ |= event.sequence() > seen + 1;
  if (behind_ || event.sequence() <= seen) return;
  ++seen;
  ready_.push_back(std::move(event));
}

void Console::on_unstored(const v1::Event& event) {
  const TimePoint time = time_of(event.time());
  if (std::exchange(unstored_[event.stream()], time) != time) ready_.push_back(event);
}

v1::ControlRequest Console::history_request() const {
  v1::ControlRequest request;
  request.mutable_history()->mutable_after()->insert(seen_.begin(), seen_.end());
  return request;
}

void Console::fetch_missed(const v1::ControlReply& reply) {
  if (reply.has_error()) throw std::runtime_error(reply.error());
  for (const v1::Event& event : reply.history().events()) {
    const std::string topic = topic_of(event);
    if (const auto lost = event.sequence() - seen_[topic] - 1; lost > 0) {
      spdlog::warn("{} of {} are no longer stored", count_of(lost, "event"), topic);
    }
    seen_[topic] = event.sequence();
    ready_.push_back(event);
  }
  behind_ = reply.history().more();
}

}  // namespace millwatch
