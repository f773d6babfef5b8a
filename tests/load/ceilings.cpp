#include "tests/load/ceilings.hpp"

#include <fmt/core.h>

#include <sstream>

#include "daemon/feeds/sockets.hpp"
#include "daemon/runtime/clock.hpp"
#include "tests/support/program.hpp"

namespace millwatch::load {

using namespace std::chrono_literals;

void serve_sink() {
  zmq::context_t context;
  zmq::socket_t socket = open_socket(context, zmq::socket_type::router);
  socket.bind("tcp://127.0.0.1:*");
  fmt::print("{}\n", socket.get(zmq::sockopt::last_endpoint));
  const auto discard_for = [&](Duration time) {
    const Duration start = uptime();
    double bytes = 0;
    for (zmq::message_t frame; uptime() - start < time;) bytes += static_cast<double>(socket.recv(frame).value());
    return bytes / to_seconds(uptime() - start);
  };
  discard_for(500ms);
  fmt::print("{}\n", discard_for(2s));
}

double sink_rate(std::span<const std::byte> memory, std::size_t frame_bytes) {
  test::Process sink({"/proc/self/exe", "sink"});
  test::eventually([&] { return sink.out().ends_with('\n'); });
  std::string endpoint;
  std::istringstream(sink.out()) >> endpoint;
  zmq::context_t context;
  zmq::socket_t socket = open_socket(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::sndtimeo, 100);
  connect(socket, endpoint);
  for (std::size_t i = 0; sink.running(); ++i) {
    auto* frame = const_cast<std::byte*>(&memory[i % (memory.size() / frame_bytes) * frame_bytes]);
    (void)socket.send(zmq::message_t(frame, frame_bytes, nullptr), zmq::send_flags::none);
  }
  double rate = 0;
  std::istringstream(sink.out()) >> endpoint >> rate;
  return rate;
}

}  // namespace millwatch::load
