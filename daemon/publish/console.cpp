#include "daemon/publish/console.hpp"

#include <spdlog/spdlog.h>

#include <charconv>
#include <sstream>

#include "daemon/feeds/sockets.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::seconds kDeadAfter{3};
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

Console::Console(std::string control_endpoint, const std::optional<Cursor>& since, Duration patience)
    : control_endpoint_(std::move(control_endpoint)) {
  const auto status = subscribe(std::chrono::ceil<std::chrono::milliseconds>(patience));
  if (!status) {
    throw std::runtime_error(fmt::format("no answer from {} for {}; is that the control socket of `millwatch run`?",
                                         control_endpoint_, format_duration(patience)));
  }
  const Cursor latest(status->heartbeat().latest().begin(), status->heartbeat().latest().end());
  if (!since) ready_.assign(status->alarms().begin(), status->alarms().end());
  seen_ = since.value_or(latest);
  for (auto& [topic, sequence] : seen_) {
    if (sequence <= (latest.contains(topic) ? latest.at(topic) : 0)) continue;
    spdlog::warn("the daemon has not reached {}={}; showing that topic from its start", printable(topic), sequence);
    sequence = 0;
  }
  on_heartbeat(status->heartbeat());
}

std::vector<v1::Event> Console::poll(std::chrono::milliseconds wait) {
  if (ready_.empty() && !behind_) wait_readable(events_, wait);
  for (int i = 0; i < kMostPerPoll; ++i) {
    const std::vector<zmq::message_t> frames = receive(events_);
    if (frames.size() != 2) break;
    if (frames[0].to_string_view() == "heartbeat") {
      if (v1::Heartbeat heartbeat; parse(frames[1], heartbeat)) on_heartbeat(heartbeat);
    } else if (v1::Event event; parse(frames[1], event)) {
      on_live(std::move(event));
    }
  }
  if (uptime() - heard_at_ > kDeadAfter) {
    if (!std::exchange(lost_, true)) spdlog::error("the daemon has stopped answering; no alarms can arrive");
    if (const auto status = subscribe(std::chrono::milliseconds{500})) on_heartbeat(status->heartbeat());
  }
  if (behind_ && !lost_) fetch_missed();
  return std::exchange(ready_, {});
}

std::vector<v1::Event> Console::catch_up() {
  fetch_missed();
  return std::exchange(ready_, {});
}

/// A socket for each request, so that a late answer cannot be taken for the next one's.
std::optional<v1::ControlReply> Console::ask(const v1::ControlRequest& request, std::chrono::milliseconds wait) {
  zmq::socket_t socket = open_socket(context_, zmq::socket_type::dealer);
  connect(socket, control_endpoint_);
  send(socket, {}, request);
  v1::ControlReply reply;
  if (!wait_readable(socket, wait) || !parse(receive(socket).at(0), reply)) return std::nullopt;
  return reply;
}

std::optional<v1::Status> Console::subscribe(std::chrono::milliseconds wait) {
  v1::ControlRequest request;
  request.mutable_status();
  const auto reply = ask(request, wait);
  if (!reply || !reply->has_status()) return std::nullopt;
  events_ = open_socket(context_, zmq::socket_type::sub);
  events_.set(zmq::sockopt::subscribe, "");
  connect(events_, reachable(reply->status().events_endpoint(), control_endpoint_));
  return reply->status();
}

void Console::on_heartbeat(const v1::Heartbeat& heartbeat) {
  heard_at_ = uptime();
  if (std::exchange(lost_, false)) spdlog::info("the daemon is back");
  if (run_ != 0 && heartbeat.run() != run_) {
    spdlog::warn("the daemon has restarted; its earlier alarms no longer stand");
    seen_.clear();
  }
  run_ = heartbeat.run();
  for (const auto& [topic, sequence] : heartbeat.latest()) behind_ |= sequence > seen_[topic];
}

void Console::on_live(v1::Event event) {
  std::uint64_t& seen = seen_[topic_of(event)];
  behind_ |= event.sequence() > seen + 1;
  if (behind_ || event.sequence() <= seen) return;
  ++seen;
  ready_.push_back(std::move(event));
}

void Console::fetch_missed() {
  for (behind_ = true; behind_;) {
    v1::ControlRequest request;
    request.mutable_history()->mutable_after()->insert(seen_.begin(), seen_.end());
    const auto reply = ask(request, kDeadAfter);
    if (!reply) return;
    for (const v1::Event& event : reply->history().events()) {
      const std::string topic = topic_of(event);
      if (const auto lost = event.sequence() - seen_[topic] - 1; lost > 0) {
        spdlog::warn("{} of {} are no longer stored", count_of(lost, "event"), topic);
      }
      seen_[topic] = event.sequence();
      ready_.push_back(event);
    }
    behind_ = reply->history().more();
  }
}

}  // namespace millwatch
