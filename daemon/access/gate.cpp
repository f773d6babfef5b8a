#include "daemon/access/gate.hpp"

#include <fmt/core.h>

#include <ranges>
#include <zmq_addon.hpp>

#include "daemon/feeds/sockets.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

enum Frame { kVersion, kRequest, kDomain, kAddress, kIdentity, kMechanism, kKey, kFrames };

}  // namespace

Gate::Gate(zmq::context_t& context, Access access) : access_(std::make_shared<const Access>(std::move(access))) {
  if (access_->secret_key.empty()) return;
  questions_ = open_socket(context, zmq::socket_type::rep);
  questions_.bind("inproc://zeromq.zap.01");
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (wait_readable(questions_, std::chrono::milliseconds{50})) answer();
    }
  });
}

void Gate::answer() {
  const std::vector<zmq::message_t> frames = receive(questions_);
  if (frames.empty()) return;
  std::array<char, 41> key{};
  if (frames.size() == kFrames && frames[kKey].size() == 32)
    zmq_z85_encode(key.data(), frames[kKey].data<std::uint8_t>(), 32);
  const std::size_t right = std::ranges::find(kRightNames, frames[kDomain].to_string_view()) - kRightNames.begin();
  const bool listed = access()->holders.at(right).contains(key.data());
  if (!listed) {
    log_.warn("access", kRightNames.at(right),
              fmt::format("turned away the unlisted key {} from {}", key.data(),
                          printable(frames[kAddress].to_string_view())));
  }
  const std::array<std::string, 6> reply{"1.0", frames[kRequest].to_string(), listed ? "200" : "400", "", key.data(),
                                         ""};
  zmq::send_multipart(questions_, std::vector<zmq::message_t>(reply.begin(), reply.end()));
}

void Gate::guard(zmq::socket_t& socket, Right right) const {
  const std::string secret = access()->secret_key;
  if (secret.empty()) return;
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::curve_secretkey, secret);
  socket.set(zmq::sockopt::zap_domain, kRightNames.at(static_cast<std::size_t>(right)));
}

std::optional<std::string> Gate::admits(zmq::message_t& frame, Right right) const {
  if (!thread_.joinable()) return "";
  const char* key = zmq_msg_gets(frame.handle(), "User-Id");
  const auto now = access();
  const auto& holders = now->holders.at(static_cast<std::size_t>(right));
  const auto holder = holders.find(key != nullptr ? key : "");
  return holder == holders.end() ? std::nullopt : std::optional(holder->second);
}

std::shared_ptr<const Access> Gate::access() const {
  const std::lock_guard lock(mutex_);
  return access_;
}

bool Gate::replace(Access access) {
  const auto watchers = [](const Access& of) {
    return std::views::keys(of.holders[static_cast<std::size_t>(Right::kWatch)]);
  };
  const std::lock_guard lock(mutex_);
  const auto before = std::exchange(access_, std::make_shared<const Access>(std::move(access)));
  return !std::ranges::includes(watchers(*access_), watchers(*before));
}

}  // namespace millwatch
