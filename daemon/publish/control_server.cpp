#include "daemon/publish/control_server.hpp"

#include <fmt/core.h>

#include "daemon/feeds/sockets.hpp"
#include "daemon/publish/control_errors.hpp"
#include "daemon/publish/event_text.hpp"

namespace millwatch {
namespace {

constexpr long kPollMilliseconds = 50;

}  // namespace

ControlServer::ControlServer(zmq::context_t& context, const Settings& settings, const Gate& gate)
    : gate_(gate), socket_(open_socket(context, zmq::socket_type::router)) {
  socket_.set(zmq::sockopt::maxmsgsize, kLargestRequest);
  socket_.set(zmq::sockopt::rcvhwm, 8);
  socket_.set(zmq::sockopt::sndhwm, 8);
  gate.guard(socket_, Right::kWatch);
  endpoint_ = bind(socket_, settings, kListenControl);
}

ControlServer::~ControlServer() {
  stop();
  send_replies();
}

void ControlServer::start(Handler handler) {
  thread_ = std::jthread([this, handler = std::move(handler)](const std::stop_token& stop) {
    std::array<zmq::pollitem_t, 2> items{
        {{socket_.handle(), 0, ZMQ_POLLIN, 0}, {nullptr, replies_.descriptor(), ZMQ_POLLIN, 0}}};
    while (!stop.stop_requested()) {
      zmq_poll(items.data(), items.size(), kPollMilliseconds);
      take_request(handler);
      send_replies();
    }
  });
}

void ControlServer::take_request(const Handler& handler) {
  std::vector<zmq::message_t> frames = receive(socket_);
  if (frames.empty()) return;
  // The envelope goes back as it came, which suits both REQ and DEALER sockets.
  std::vector<std::string> envelope;
  for (std::size_t i = 0; i + 1 < frames.size(); ++i) envelope.push_back(frames[i].to_string());
  const Answer answer = [this, envelope](v1::ControlReply reply) { replies_.post({envelope, std::move(reply)}); };

  v1::ControlRequest request;
  if (!parse(frames.back(), request)) request.Clear();
  const bool changes = request.has_reload() || (request.has_command() && !request.command().preview());
  const std::optional<std::string> key = gate_.admits(frames.back(), changes ? Right::kOperate : Right::kWatch);
  if (!key)
    return answer(error_reply(fmt::format("this key is not listed in access.{}", changes ? "operate" : "watch"), true));
  if (changes && !key->empty()) {
    // The name is only what the client says. The key is proven.
    std::string& who = request.has_reload() ? *request.mutable_reload()->mutable_who()
                                            : *request.mutable_command()->mutable_action()->mutable_who();
    who = fmt::format("{} (key {})", who, as_utf8(*key));
  }
  try {
    handler(request, answer);
  } catch (const std::exception& error) {
    answer(error_reply(error));
  }
}

void ControlServer::send_replies() {
  for (const Reply& reply : replies_.take()) send(socket_, reply.envelope, reply.body);
}

}  // namespace millwatch
