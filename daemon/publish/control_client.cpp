#include "daemon/publish/control_client.hpp"

#include <spdlog/spdlog.h>

#include "daemon/feeds/sockets.hpp"
#include "daemon/publish/control_errors.hpp"
#include "pipeline/core/event_log.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::seconds kCheckPeriod{2};

std::optional<v1::ControlReply> await_reply(zmq::socket_t& socket, Duration wait) {
  v1::ControlReply reply;
  const bool came = wait_readable(socket, std::chrono::ceil<std::chrono::milliseconds>(wait));
  return came && parse(receive(socket).at(0), reply) ? std::optional(reply) : std::nullopt;
}

}  // namespace

zmq::socket_t ControlClient::connect_to(const std::string& endpoint, zmq::socket_type type) {
  zmq::socket_t socket = open_socket(context_, type);
  keys_.apply(socket);
  connect(socket, endpoint);
  return socket;
}

/// A socket for each request, so that a late answer cannot be taken for the next one's.
std::optional<v1::ControlReply> ControlClient::try_ask(const v1::ControlRequest& request, Duration wait) {
  zmq::socket_t socket = connect_to(endpoint_, zmq::socket_type::dealer);
  send(socket, {}, request);
  return await_reply(socket, wait);
}

v1::Status ControlClient::status() {
  v1::ControlRequest request;
  request.mutable_status();
  const auto reply = try_ask(request, patience_);
  if (!reply || !(reply->has_status() || reply->failed())) {
    throw std::runtime_error(fmt::format("no answer from {} for {}; is that the control socket of `millwatch run`? {}",
                                         endpoint_, format_duration(patience_), keys_.hint()));
  }
  throw_if_error(*reply);
  run_ = reply->status().heartbeat().daemon_run();
  for (const std::string& trouble : reply->status().troubles()) spdlog::warn("{}", trouble);
  return reply->status();
}

v1::ControlReply ControlClient::ask(const v1::ControlRequest& request) {
  const std::uint64_t run = run_ != 0 ? run_ : status().heartbeat().daemon_run();
  zmq::socket_t socket = connect_to(endpoint_, zmq::socket_type::dealer);
  send(socket, {}, request);
  v1::ControlRequest check;
  check.mutable_status();
  for (bool alive = true; true;) {
    if (auto reply = await_reply(socket, kCheckPeriod)) {
      throw_if_error(*reply);
      return *std::move(reply);
    }
    if (!alive) {
      throw std::runtime_error(
          "the daemon stopped before it answered; `millwatch alarms history` will show whether "
          "a command was carried out");
    }
    alive = try_ask(check, patience_).value_or(v1::ControlReply()).status().heartbeat().daemon_run() == run;
  }
}

std::string ControlClient::command(const v1::Command& command) {
  v1::ControlRequest request;
  *request.mutable_command() = command;
  return ask(request).done();
}

std::vector<v1::Event> ControlClient::history(const std::vector<std::string>& prefixes) {
  v1::ControlRequest request;
  request.mutable_history()->mutable_prefixes()->Assign(prefixes.begin(), prefixes.end());
  std::vector<v1::Event> events;
  for (bool more = true; more;) {
    const v1::ControlReply reply = ask(request);
    if (!reply.history().troubles().empty()) throw std::runtime_error(reply.history().troubles(0));
    for (const v1::Event& event : reply.history().events()) {
      (*request.mutable_history()->mutable_after())[topic_of(event)] = event.sequence();
      events.push_back(event);
    }
    more = reply.history().more();
  }
  return events;
}

}  // namespace millwatch
