#pragma once

#include <map>
#include <optional>
#include <zmq.hpp>

#include "millwatch/v1/control.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch {

/// The last sequence number seen of each topic. Topics left out start from their beginning.
using Cursor = std::map<std::string, std::uint64_t>;

/// Reads "0", or "alarm/mill=41,trend/mill=900". Throws InputError.
Cursor parse_cursor(const std::string& text);

/// Follows a daemon's events, each once and in order within its topic. What the PUB socket loses, it fetches
/// from the control socket.
class Console {
 public:
  /// Without a cursor it starts with the active alarms. Throws if no daemon answers within `patience`.
  Console(std::string control_endpoint, const std::optional<Cursor>& since,
          Duration patience = std::chrono::seconds{10});

  /// The events that have come, after waiting a little if there are none.
  std::vector<v1::Event> poll(std::chrono::milliseconds wait);
  /// All events up to this moment.
  std::vector<v1::Event> catch_up();

 private:
  std::optional<v1::ControlReply> ask(const v1::ControlRequest& request, std::chrono::milliseconds wait);
  std::optional<v1::Status> subscribe(std::chrono::milliseconds wait);
  void on_heartbeat(const v1::Heartbeat& heartbeat);
  void on_live(v1::Event event);
  void fetch_missed();

  std::string control_endpoint_;
  zmq::context_t context_;
  zmq::socket_t events_;
  Cursor seen_;
  std::uint64_t run_ = 0;
  Duration heard_at_{};
  bool lost_ = false;
  bool behind_ = false;
  std::vector<v1::Event> ready_;
};

}  // namespace millwatch
