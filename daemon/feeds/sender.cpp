#include "daemon/feeds/sender.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "daemon/config/config.hpp"
#include "daemon/feeds/sockets.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/drops.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::milliseconds kReplyWait{1000};
constexpr std::chrono::seconds kFirstPatience{10};
constexpr std::chrono::seconds kRemarkAfter{5};
constexpr std::chrono::milliseconds kRetryPause{20};
constexpr std::chrono::milliseconds kRedirectPause{200};
/// The stream may have moved, if the worker that had it is silent for this long.
constexpr std::chrono::seconds kAskAnewAfter{3};
/// Well under ZeroMQ's queue length, beyond which the daemon's replies would be dropped.
constexpr std::size_t kMostInFlight = 256;

}  // namespace

Sender::Sender(std::string endpoint, std::string stream, Options options)
    : first_endpoint_(std::move(endpoint)),
      stream_(std::move(stream)),
      options_(std::move(options)),
      run_(new_run_id()),
      heard_at_(uptime()) {
  if (!options_.context) options_.context = std::make_shared<zmq::context_t>();
  connect_to(first_endpoint_);
  probe();
  while (probing_) await_reply();
}

void Sender::connect_to(const std::string& endpoint) {
  socket_ = open_socket(*options_.context, zmq::socket_type::dealer);
  socket_.set(zmq::sockopt::sndhwm, 0);  // the credit is the limit
  options_.keys.apply(socket_);
  connect(socket_, endpoint_ = endpoint);
  connected_at_ = uptime();
}

void Sender::follow(const std::string& owner) {
  expect_patience();
  // While the workers disagree, they must not keep a sender busy between them.
  if (owner.empty() || endpoint_ != first_endpoint_) std::this_thread::sleep_for(kRedirectPause);
  connect_to(owner.empty() ? first_endpoint_ : owner);
  probe();
}

void Sender::send(v1::Header header, std::span<const std::byte> frame) {
  send(std::move(header), zmq::message_t(frame.data(), frame.size()));
}

void Sender::send(v1::Header header, zmq::message_t frame) {
  address(header);
  header.set_sequence(++sequence_);
  const std::size_t bytes = queued_size(header, frame.size());
  pending_.push_back({std::move(header), std::move(frame), bytes});
  while (wait_readable(socket_, {})) await_reply();
  if (pending_.size() == 1) heard_at_ = acknowledged_at_ = uptime();  // the daemon had nothing to answer until now
  for (transmit(); sent_ < pending_.size(); transmit()) await_reply();
}

void Sender::finish() {
  v1::Header header;
  header.set_flush(true);
  send(header, zmq::message_t());
  drain();
}

void Sender::drain() {
  for (; !pending_.empty(); transmit()) await_reply();
}

void Sender::address(v1::Header& header) const {
  header.set_stream(stream_);
  header.set_source("millwatch");
  header.set_run(run_);
}

void Sender::transmit() {
  for (; !probing_ && sent_ < std::min(pending_.size(), kMostInFlight); ++sent_) {
    Pending& next = pending_[sent_];
    if (sent_ > 0 && sent_bytes_ + next.bytes > credit_) return;
    sent_bytes_ += next.bytes;
    next.header.set_resends_from(pending_.front().header.sequence());
    socket_.send(zmq::message_t(next.header.SerializeAsString()), zmq::send_flags::sndmore);
    zmq::message_t shared;
    shared.copy(next.frame);
    socket_.send(shared, zmq::send_flags::none);
  }
}

void Sender::probe() {
  v1::Header header;
  address(header);
  header.mutable_probe()->set_id(++probes_);
  millwatch::send(socket_, {}, header);
  probing_ = true;
}

void Sender::await_reply() {
  if (!wait_readable(socket_, kReplyWait)) return handle_silence();
  v1::Reply reply;
  if (!parse(receive(socket_).at(0), reply) || reply.daemon_run() == 0) {
    throw std::runtime_error(fmt::format("{} is not the ingest socket of a millwatch daemon", endpoint_));
  }
  if (reply.refusal().reason() == name(Reason::kOtherWorker)) return follow(reply.owner());
  heard_at_ = uptime();
  handle(reply);
}

bool Sender::journalled() const {
  return info_.kind().empty() || StreamConfig::from_info(stream_, info_, endpoint_).settings.flag(kJournal);
}

void Sender::expect_patience() const {
  const Duration patience = options_.patience.value_or(daemon_run_ == 0 ? kFirstPatience : Duration::max());
  if (uptime() - heard_at_ >= patience) {
    throw std::runtime_error(fmt::format("no answer from {} for {}; is `millwatch run` listening there? {}", endpoint_,
                                         format_duration(patience), options_.keys.hint()));
  }
}

void Sender::handle_silence() {
  expect_patience();
  if (endpoint_ != first_endpoint_ && uptime() - std::max(heard_at_, connected_at_) > kAskAnewAfter)
    connect_to(first_endpoint_);
  if (!pending_.empty() && uptime() - acknowledged_at_ > kRemarkAfter && !std::exchange(waiting_, true)) {
    spdlog::warn("the daemon {}; keeping the data until it does",
                 uptime() - heard_at_ > 2 * kReplyWait ? "does not answer"
                                                       : "is busy or out of disk space, and does not acknowledge");
  }
  probe();
}

void Sender::handle(const v1::Reply& reply) {
  const v1::Refusal& refusal = reply.refusal();
  if (refusal.reason() == name(Reason::kStreamFailed) || refusal.reason() == name(Reason::kForbidden)) {
    throw std::runtime_error(refusal.message());
  }
  if (reply.has_refusal() && !refusal.retry() && refusal.reason() != name(Reason::kDuplicate)) {
    throw InputError(fmt::format("the daemon refused the data ({}): {}", refusal.reason(), refusal.message()));
  }
  const bool restarted = daemon_run_ != 0 && reply.daemon_run() != daemon_run_;
  daemon_run_ = reply.daemon_run();
  if (restarted && !journalled())
    spdlog::warn(
        "the daemon has restarted, and {} has no journal; after a crash, the data since its last checkpoint is lost",
        stream_);
  if (reply.missed() > 0 || (restarted && reply.acknowledged() < sequence_ - pending_.size())) {
    throw std::runtime_error(
        "the daemon has restarted without what it had acknowledged; check that it has a "
        "state_dir, and send the data again");
  }
  for (const auto& [reason, rows] : reply.dropped_rows()) dropped_rows_[reason] += rows;
  credit_ = reply.credit_bytes();
  for (; !pending_.empty() && pending_.front().header.sequence() <= reply.acknowledged(); pending_.pop_front()) {
    acknowledged_at_ = uptime();
    waiting_ = false;
    if (sent_ == 0) continue;
    --sent_;
    sent_bytes_ -= pending_.front().bytes;
  }

  if (reply.has_info() && reply.info().probe_id() == probes_) {
    info_ = reply.info();
    probing_ = false;
    while (sent_ > 0 && pending_[sent_ - 1].header.sequence() > reply.queued()) sent_bytes_ -= pending_[--sent_].bytes;
  } else if (restarted || (refusal.retry() && !probing_)) {
    std::this_thread::sleep_for(kRetryPause);
    probe();
  }
}

}  // namespace millwatch
