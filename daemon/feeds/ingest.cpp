#include "daemon/feeds/ingest.hpp"

#include <fmt/core.h>

#include <ranges>

#include "daemon/feeds/sockets.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/thread_name.hpp"

namespace millwatch {
namespace {

constexpr long kPollMilliseconds = 50;
/// Messages read from one socket before the others get their turn.
constexpr int kTurn = 64;
constexpr std::size_t kLongestSource = 256;

/// ZeroMQ cuts the connection at a frame over its limit, without a word. So its limit is far above ours, and its
/// queue, which counts messages and not bytes, is short.
zmq::socket_t open_inlet(zmq::context_t& context, zmq::socket_type type, std::size_t max_message) {
  zmq::socket_t socket = open_socket(context, type);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(std::max<std::size_t>(2 * max_message, 512 << 20)));
  socket.set(zmq::sockopt::rcvhwm, 16);
  return socket;
}

bool asks_for_retry(const Refused& refused) {
  return refused.reason() == Reason::kQueueFull || refused.reason() == Reason::kOutOfOrder ||
         refused.reason() == Reason::kOtherWorker;
}

}  // namespace

Ingest::Ingest(zmq::context_t& context, const Settings& settings, const Gate& gate, std::uint64_t run)
    : context_(context),
      gate_(gate),
      run_(run),
      max_message_(settings.integer(kMaxMessage)),
      router_(open_inlet(context, zmq::socket_type::router, max_message_)) {
  gate.guard(router_, Right::kFeed);
  endpoint_ = bind(router_, settings, kListenIngest);
}

void Ingest::serve(const std::vector<std::shared_ptr<StreamWorker>>& workers) {
  thread_ = {};
  const auto before = std::exchange(lanes_, {});
  for (const auto& worker : workers) {
    const auto known = before.find(worker->name());
    Lane& lane =
        *(lanes_[worker->name()] = known != before.end()
                                       ? known->second
                                       : std::make_shared<Lane>(Lane{worker, SenderLedger(worker->known_senders())}));
    const StreamConfig stream = worker->config();
    connect_source(lane.subscribed, stream, kSubscribe);
    connect_source(lane.pulled, stream, kPull);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Ingest::connect_source(Source& source, const StreamConfig& stream, const Setting& setting) {
  const ClientKeys keys = gate_.access()->sources.at(stream.name);
  if (source.endpoint == stream.settings.text(setting) && source.server_key == keys.server) return;
  source = {stream.settings.text(setting), keys.server};
  if (source.endpoint.empty()) return;
  source.socket =
      open_inlet(context_, &setting == &kPull ? zmq::socket_type::pull : zmq::socket_type::sub, max_message_);
  if (&setting == &kSubscribe) source.socket.set(zmq::sockopt::subscribe, "");
  keys.apply(source.socket);
  connect(source.socket, source.endpoint);
}

void Ingest::stop() {
  thread_ = {};
  for (auto& [name, lane] : lanes_) lane->worker->request_stop();
  for (auto& [name, lane] : lanes_) lane->worker->stop();
  answer_receipts();
}

MessageCounts Ingest::strays() const {
  const std::lock_guard lock(strays_mutex_);
  return strays_;
}

void Ingest::run(const std::stop_token& stop) {
  name_thread("ingest");
  std::vector<std::pair<std::shared_ptr<Lane>, Source*>> sources;
  for (const auto& [name, lane] : lanes_) {
    for (Source* source : {&lane->subscribed, &lane->pulled}) {
      if (source->socket) sources.emplace_back(lane, source);
    }
  }
  std::vector<zmq::pollitem_t> items;
  while (!stop.stop_requested()) {
    items = {{router_.handle(), 0, ZMQ_POLLIN, 0}, {nullptr, receipts_.descriptor(), ZMQ_POLLIN, 0}};
    for (const auto& [lane, source] : sources) {
      items.push_back({source->socket.handle(), 0, static_cast<short>(lane->wants(*source) ? ZMQ_POLLIN : 0), 0});
    }
    zmq_poll(items.data(), static_cast<int>(items.size()), kPollMilliseconds);
    answer_receipts();
    read_router();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (items[2 + i].revents != 0) read_source(sources[i].first, *sources[i].second);
    }
  }
}

void Ingest::read_router() {
  for (int i = 0; i < kTurn; ++i) {
    std::vector<zmq::message_t> frames = receive(router_);
    if (frames.empty()) return;
    admit({.route = frames[0].to_string()}, std::span(frames).subspan(1));
  }
}

void Ingest::read_source(const std::shared_ptr<Lane>& lane, Source& source) {
  for (int i = 0; i < kTurn && lane->wants(source); ++i) {
    std::vector<zmq::message_t> frames = receive(source.socket);
    if (frames.empty()) return;
    admit({.lane = lane}, frames);
  }
}

void Ingest::admit(Origin origin, std::span<zmq::message_t> frames) {
  try {
    // Its key was listed when it connected, but a reload may have struck it.
    if (!origin.route.empty() && !gate_.admits(frames[0], Right::kFeed)) {
      throw Refused(Reason::kForbidden, "this key is not listed in access.feed");
    }
    Delivery delivery{.header = identify(origin, frames)};
    if (delivery.header.has_probe()) return answer_probe(origin, delivery.header.probe());
    expect_in_turn(origin);
    if (frames.size() > 2 || (delivery.header.body_case() == v1::Header::BODY_NOT_SET && !delivery.header.flush())) {
      throw Refused(Reason::kMalformed, "send a Header that has a body, and then at most one raw frame");
    }
    if (frames.size() == 2) delivery.frame = std::move(frames[1]);
    if (const std::size_t bytes = frames[0].size() + delivery.frame.size(); bytes > max_message_) {
      throw Refused(Reason::kOversized, fmt::format("the message has {} bytes; split it, or raise max_message from {}",
                                                    bytes, format_bytes(static_cast<std::int64_t>(max_message_))));
    }
    delivery.bytes = queued_size(delivery.header, delivery.frame.size());
    enqueue(origin, std::move(delivery));
  } catch (const Refused& refused) {
    refuse(origin, refused);
  }
}

void Ingest::expect_in_turn(const Origin& origin) {
  const SenderAccount& account = *origin.account;
  if (origin.sequence == 0) return;
  if (origin.sequence <= account.taken) {
    throw Refused(Reason::kDuplicate, fmt::format("message {} of this run came before; change run when counting "
                                                  "from 1 again",
                                                  origin.sequence));
  }
  if (account.blocked_at >= std::max<std::uint64_t>(origin.resends_from, 1) && origin.sequence > account.blocked_at) {
    throw Refused(Reason::kQueueFull, fmt::format("send again from message {}", account.blocked_at));
  }
  const std::uint64_t next = std::max(account.taken + 1, origin.resends_from);
  if (origin.resends_from != 0 && origin.sequence > next && !origin.route.empty()) {
    throw Refused(Reason::kOutOfOrder, fmt::format("message {} has not arrived; send again from there", next));
  }
}

/// Reads the header, and fills in the origin as far as it can be trusted.
v1::Header Ingest::identify(Origin& origin, std::span<zmq::message_t> frames) {
  if (frames[0].size() > max_message_) {
    throw Refused(Reason::kOversized,
                  fmt::format("the header has {} bytes; split the message, or raise max_message", frames[0].size()));
  }
  v1::Header header;
  // Much that is no header at all, such as an empty frame, parses as one without a stream.
  if (!parse(frames[0], header) || (header.stream().empty() && origin.lane == nullptr)) {
    throw Refused(Reason::kMalformed, "the first frame must be a millwatch.v1.Header that names a stream");
  }
  origin.run = header.run();
  origin.resends_from = header.resends_from();
  origin.sequence = header.has_probe() ? 0 : header.sequence();
  if (origin.lane == nullptr) {
    const auto lane = lanes_.find(header.stream());
    if (lane == lanes_.end()) throw not_here(header.stream(), origin);
    origin.lane = lane->second;
  }
  if (header.source().size() > kLongestSource || (origin.sequence != 0 && origin.run == 0)) {
    throw Refused(Reason::kMalformed, fmt::format("numbered messages need a run other than 0, and source may take up "
                                                  "to {} bytes",
                                                  kLongestSource));
  }
  if (origin.sequence != 0 || header.has_probe())
    origin.account = origin.lane->senders.account(header.source(), origin.run);
  return header;
}

Refused Ingest::not_here(const std::string& stream, Origin& origin) const try {
  if (const auto owner = finder_ ? finder_(stream) : std::nullopt) {
    origin.owner = *owner;
    return {Reason::kOtherWorker,
            fmt::format("another worker has {}; {}", stream,
                        owner->empty() ? "it has not answered yet, so ask again" : "send to " + *owner)};
  }
  const auto names = std::views::keys(lanes_);
  throw InputError(no_such_stream(stream, std::vector(names.begin(), names.end())));
} catch (const InputError& error) {
  return {Reason::kUnknownStream, error.what()};
}

void Ingest::enqueue(const Origin& origin, Delivery delivery) {
  const std::size_t bytes = delivery.bytes;
  delivery.settled = [this, origin, bytes](Outcome outcome) { receipts_.post({origin, bytes, std::move(outcome)}); };
  if (!origin.lane->worker->offer(std::move(delivery))) {
    throw Refused(Reason::kQueueFull, "the stream's queue is full; keep within credit_bytes, or raise queue");
  }
  origin.account->queued_bytes += bytes;
  take_number(origin);
}

void Ingest::take_number(const Origin& origin) {
  const std::uint64_t missed = origin.account->take(origin.sequence, origin.resends_from != 0);
  if (missed == 0) return;
  origin.lane->worker->count_missed(missed);
  log_.warn(origin.lane->worker->name(), "gap",
            fmt::format("{} messages before number {} never came", missed, origin.sequence));
}

void Ingest::refuse(const Origin& origin, const Refused& refused) {
  if (origin.lane != nullptr) {
    origin.lane->worker->count_dropped(refused.reason());
  } else {
    const std::lock_guard lock(strays_mutex_);
    ++strays_.received;
    strays_.drop(refused.reason());
  }
  SenderAccount& account = *origin.account;
  if (!asks_for_retry(refused) || origin.route.empty()) {
    take_number(origin);
    account.settle(0);
  } else if (refused.reason() == Reason::kQueueFull && account.blocked_at == 0) {
    account.blocked_at = origin.sequence;
  }
  answer(origin, {}, refused);
}

void Ingest::answer_probe(const Origin& origin, const v1::Probe& probe) {
  v1::Reply reply;
  v1::StreamInfo& info = *reply.mutable_info() = origin.lane->worker->config().info();
  info.set_probe_id(probe.id());
  info.set_max_message_bytes(max_message_);
  answer(origin, std::move(reply));
}

void Ingest::answer_receipts() {
  for (const auto& [origin, bytes, outcome] : receipts_.take()) {
    origin.account->queued_bytes -= bytes;
    if (outcome.refusal && outcome.refusal->reason() == Reason::kStreamFailed) {
      origin.account->taken = origin.account->acknowledged;  // it is not stored, and may come again after a restart
    } else {
      origin.account->settle(origin.sequence);
    }
    v1::Reply reply;
    for (const auto& [reason, rows] : outcome.dropped_rows)
      (*reply.mutable_dropped_rows())[std::string(name(reason))] = rows;
    answer(origin, std::move(reply), outcome.refusal);
  }
}

void Ingest::answer(const Origin& origin, v1::Reply reply, const std::optional<Refused>& refusal) {
  if (origin.lane != nullptr) {
    reply.set_stream(origin.lane->worker->name());
    reply.set_credit_bytes(origin.lane->worker->free_bytes() + origin.account->queued_bytes);
  }
  reply.set_run(origin.run);
  reply.set_daemon_run(run_);
  reply.set_acknowledged(origin.account->acknowledged);
  reply.set_missed(origin.account->missed);
  reply.set_queued(origin.account->taken);
  if (refusal) {
    reply.set_owner(origin.owner);
    if (refusal->reason() != Reason::kOtherWorker) log_.warn(reply.stream(), name(refusal->reason()), refusal->what());
    v1::Refusal& out = *reply.mutable_refusal();
    out.set_sequence(origin.sequence);
    out.set_reason(std::string(name(refusal->reason())));
    out.set_retry(asks_for_retry(*refusal));
    out.set_message(as_utf8(refusal->what()));
  }
  if (!origin.route.empty()) send(router_, {origin.route}, reply);
}

}  // namespace millwatch
