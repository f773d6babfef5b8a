#pragma once

#include <functional>

#include "daemon/publish/control_client.hpp"
#include "pipeline/core/event_log.hpp"

namespace millwatch {

/// Reads "0", or "alarm/mill=41,trend/mill=900". Throws InputError.
Cursor parse_cursor(const std::string& text);

/// Follows a daemon's events, each once and in order within its topic, through its restarts too. What the PUB
/// socket loses, it fetches from the control socket.
class Console {
 public:
  /// Without a cursor it starts with the current alarms. Throws if no daemon answers.
  Console(ControlClient client, const std::optional<Cursor>& since);

  /// The events that have come, after waiting a little if there are none.
  std::vector<v1::Event> poll(std::chrono::milliseconds wait);
  /// All events up to this moment, a page at a time.
  void catch_up(const std::function<void(const std::vector<v1::Event>&)>& show);
  /// To go on later from after the events that it has returned.
  std::string cursor() const;

 private:
  void subscribe(const v1::Status& status);
  void on_heartbeat(const v1::Heartbeat& heartbeat);
  void on_live(v1::Event event);
  void on_unstored(const v1::Event& event);
  void fetch_missed(const v1::ControlReply& reply);
  v1::ControlRequest history_request() const;

  ControlClient client_;
  zmq::socket_t events_;
  Cursor seen_;
  /// By stream: its store, and the time of the last alarm without a number.
  std::map<std::string, std::uint64_t> stores_;
  std::map<std::string, TimePoint> unstored_;
  std::uint64_t run_ = 0;
  Duration heard_at_{};
  bool lost_ = false;
  bool behind_ = false;
  std::vector<v1::Event> ready_;
};

}  // namespace millwatch
