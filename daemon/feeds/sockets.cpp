#include "daemon/feeds/sockets.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <limits>
#include <zmq_addon.hpp>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

/// With the option always on, IPv4 endpoints would be reported back in their IPv6 spelling.
void allow_ipv6_for(zmq::socket_t& socket, const std::string& endpoint) {
  socket.set(zmq::sockopt::ipv6, endpoint.starts_with("tcp://["));
}

/// ZeroMQ would remove a socket file that another program still listens on.
bool is_live_socket_file(std::string_view endpoint) {
  constexpr std::string_view kScheme = "ipc://";
  if (!endpoint.starts_with(kScheme)) return false;
  sockaddr_un address{.sun_family = AF_UNIX};
  endpoint.copy(address.sun_path, sizeof address.sun_path - 1, kScheme.size());
  const int probe = ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const bool live = ::connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(probe);
  return live;
}

}  // namespace

zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 1000);
  return socket;
}

std::string bind(zmq::socket_t& socket, const Settings& settings, const Setting& setting) {
  const std::string endpoint = settings.text(setting);
  allow_ipv6_for(socket, endpoint);
  try {
    if (is_live_socket_file(endpoint)) throw zmq::error_t(EADDRINUSE);
    socket.bind(endpoint);
  } catch (const zmq::error_t& error) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}: {}; {}set {} to another endpoint", endpoint, error.what(),
                    error.num() == EADDRINUSE ? "stop the program that has it, or " : "", setting.key));
  }
  return socket.get(zmq::sockopt::last_endpoint);
}

void connect(zmq::socket_t& socket, const std::string& endpoint) {
  allow_ipv6_for(socket, endpoint);
  socket.set(zmq::sockopt::linger, 0);
  try {
    socket.connect(endpoint);
  } catch (const zmq::error_t&) {
    throw InputError(fmt::format("cannot connect to '{}'; use tcp://HOST:PORT or ipc://PATH", printable(endpoint)));
  }
}

bool wait_readable(zmq::socket_t& socket, std::chrono::milliseconds wait) {
  zmq::pollitem_t item{socket.handle(), 0, ZMQ_POLLIN, 0};
  return zmq_poll(&item, 1, wait.count()) > 0;  // unlike the wrapper, a signal only ends the wait
}

std::vector<zmq::message_t> receive(zmq::socket_t& socket) {
  std::vector<zmq::message_t> frames;
  (void)zmq::recv_multipart(socket, std::back_inserter(frames), zmq::recv_flags::dontwait);
  return frames;
}

std::vector<zmq::message_t> frames_of(const std::vector<std::string>& envelope,
                                      const google::protobuf::MessageLite& body) {
  std::vector<zmq::message_t> frames(envelope.begin(), envelope.end());
  frames.emplace_back(body.SerializeAsString());
  return frames;
}

bool send(zmq::socket_t& socket, std::vector<zmq::message_t> frames) {
  return zmq::send_multipart(socket, frames, zmq::send_flags::dontwait).has_value();
}

bool send(zmq::socket_t& socket, const std::vector<std::string>& envelope, const google::protobuf::MessageLite& body) {
  return send(socket, frames_of(envelope, body));
}

bool parse(const zmq::message_t& frame, google::protobuf::MessageLite& body) {
  return frame.size() <= std::numeric_limits<int>::max() &&
         body.ParseFromArray(frame.data(), static_cast<int>(frame.size()));
}

}  // namespace millwatch
