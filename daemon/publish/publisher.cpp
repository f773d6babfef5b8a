#include "daemon/publish/publisher.hpp"

#include "daemon/config/daemon_settings.hpp"
#include "daemon/feeds/sockets.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/event_log.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::milliseconds kHeartbeatPeriod{500};
constexpr std::chrono::milliseconds kPoll{50};
constexpr std::int64_t kLargestRequest = 4 << 20;

}  // namespace

Publisher::Publisher(zmq::context_t& context, const Settings& settings, std::uint64_t run)
    : events_(open_socket(context, zmq::socket_type::pub)), control_(open_socket(context, zmq::socket_type::router)) {
  heartbeat_.set_run(run);
  events_.set(zmq::sockopt::sndhwm, 20000);
  events_.set(zmq::sockopt::maxmsgsize, kLargestRequest);
  control_.set(zmq::sockopt::maxmsgsize, kLargestRequest);
  control_.set(zmq::sockopt::rcvhwm, 8);
  control_.set(zmq::sockopt::sndhwm, 8);
  events_endpoint_ = bind(events_, settings, kListenEvents);
  control_endpoint_ = bind(control_, settings, kListenControl);
  beat();
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

Publisher::~Publisher() {
  thread_ = {};
  beat();  // so that a console can tell whether it has everything
}

void Publisher::publish(const std::vector<v1::Event>& events) {
  const std::lock_guard lock(mutex_);
  for (const v1::Event& event : events) {
    const std::string topic = topic_of(event);
    history_.add(event);
    (*heartbeat_.mutable_latest())[topic] = event.sequence();
    if (event.has_trend()) {
      standing_.trends[{event.stream(), event.trend().name(), event.trend().subject()}] = event.trend();
    } else if (event.alarm().active()) {
      standing_.alarms[event.alarm().id()] = event;
    } else if (event.has_alarm()) {
      standing_.alarms.erase(event.alarm().id());
    }
    send(events_, {topic}, event);
  }
}

Standing Publisher::standing() const {
  const std::lock_guard lock(mutex_);
  return standing_;
}

void Publisher::serve(const std::stop_token& stop) {
  for (Duration due{}; !stop.stop_requested();) {
    if (uptime() >= due) {
      beat();
      due = uptime() + kHeartbeatPeriod;
    }
    if (!wait_readable(control_, kPoll)) continue;
    const std::vector<zmq::message_t> frames = receive(control_);
    if (frames.empty()) continue;
    // The envelope goes back as it came, which suits both REQ and DEALER sockets.
    std::vector<std::string> envelope;
    for (std::size_t i = 0; i + 1 < frames.size(); ++i) envelope.push_back(frames[i].to_string());
    send(control_, envelope, answer(frames.back()));
  }
}

void Publisher::beat() {
  const std::lock_guard lock(mutex_);
  set_time(*heartbeat_.mutable_time(), wall_time());
  send(events_, {"heartbeat"}, heartbeat_);
}

v1::ControlReply Publisher::answer(const zmq::message_t& frame) const {
  v1::ControlRequest request;
  const bool parsed = parse(frame, request);
  v1::ControlReply reply;
  const std::lock_guard lock(mutex_);
  if (parsed && request.has_history()) {
    *reply.mutable_history() = history_.after(request.history());
  } else if (parsed && request.has_status()) {
    v1::Status& status = *reply.mutable_status();
    *status.mutable_heartbeat() = heartbeat_;
    status.set_events_endpoint(events_endpoint_);
    for (const auto& [id, event] : standing_.alarms) *status.add_alarms() = event;
  } else {
    reply.set_error("this is the control socket; send a millwatch.v1.ControlRequest");
  }
  return reply;
}

}  // namespace millwatch
