#pragma once

#include "daemon/feeds/sender.hpp"
#include "daemon/feeds/sockets.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {

/// In messages of so many rows, without waiting for the last acknowledgements.
inline void send_rows(Sender& sender, const DenseMessage& rows, std::size_t per_message = 500) {
  for (std::size_t first = 0; first < rows.header.dense().rows(); first += per_message) {
    const DenseMessage part = slice(rows, first, first + per_message);
    sender.send(part.header, part.frame());
  }
}

inline void feed(const std::string& endpoint, const DenseMessage& rows, const std::string& stream = "mill") {
  Sender sender(endpoint, stream);
  send_rows(sender, rows);
  sender.finish();
}

/// The rows of a simulated plant from one day up to another.
inline DenseMessage days(const History& history, double first, double last) {
  const auto& times = history.rows.header.dense().times_ns();
  const auto row_at = [&](double day) {
    const TimePoint time = demo::Plant::kStart + std::chrono::round<Duration>(day * std::chrono::days{1});
    return std::ranges::lower_bound(times, to_ns(time)) - times.begin();
  };
  return slice(history.rows, row_at(first), row_at(last));
}

/// A sender that keeps no rules.
class RawSender {
 public:
  explicit RawSender(const std::string& endpoint, const ClientKeys& keys = {}) {
    keys.apply(socket_);
    connect(socket_, endpoint);
  }

  void post(const std::vector<std::string>& frames) {
    for (const std::string& frame : frames) {
      socket_.send(zmq::buffer(frame), &frame == &frames.back() ? zmq::send_flags::none : zmq::send_flags::sndmore);
    }
  }
  bool has_reply(std::chrono::milliseconds wait) { return wait_readable(socket_, wait); }
  v1::Reply reply() {
    v1::Reply reply;
    if (!has_reply(std::chrono::minutes{1}) || !parse(receive(socket_).at(0), reply))
      throw std::runtime_error("no reply");
    return reply;
  }
  v1::Reply ask(const std::vector<std::string>& frames) {
    post(frames);
    return reply();
  }

 private:
  zmq::context_t context_;
  zmq::socket_t socket_ = open_socket(context_, zmq::socket_type::dealer);
};

inline std::vector<std::string> frames_of(DenseMessage message, std::uint64_t sequence,
                                          const std::string& stream = "mill") {
  message.header.set_stream(stream);
  message.header.set_run(7);
  message.header.set_sequence(sequence);
  return {message.header.SerializeAsString(),
          {reinterpret_cast<const char*>(message.frame().data()), message.frame().size()}};
}

inline DenseMessage row(int minute) { return rows_from(minute, {"a", "b"}, {1, 2}); }

/// A settings file with the one stream "mill".
inline std::string mill(const std::string& settings = "") {
  return "device: cpu\nstreams:\n  mill: {kind: sensors, " + settings + "}\n";
}

/// What an unbroken stream makes of these rows.
inline std::vector<std::string> unbroken_run(const DenseMessage& rows,
                                             const std::vector<std::string>& assignments = {}) {
  const auto kernels = cpu_backend()->open();
  Rig rig(*kernels, assignments);
  rig.feed(rows);
  return as_json(rig.events());
}

}  // namespace millwatch::test
