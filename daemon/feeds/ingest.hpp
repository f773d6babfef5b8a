#pragma once

#include "daemon/feeds/sender_ledger.hpp"
#include "daemon/runtime/mailbox.hpp"
#include "daemon/runtime/stream_worker.hpp"

namespace millwatch {

/// The way in: one thread reads the ingest socket and the plants' own sockets, hands each message to its stream's
/// queue, and answers the sender. It never waits for a stream, and refuses what a queue has no room for.
class Ingest {
 public:
  /// Binds the socket. Nothing is read before serve().
  Ingest(zmq::context_t& context, const Settings& settings, const Gate& gate, std::uint64_t run);

  const std::string& endpoint() const { return endpoint_; }
  /// Of a stream that another worker of the cluster has: that one's endpoint, or "" if it is not known yet. It throws
  /// InputError if there is no such stream.
  using Finder = std::function<std::optional<std::string>(const std::string& stream)>;
  /// Before serve().
  void send_on(Finder finder) { finder_ = std::move(finder); }
  /// These streams from now on, with their present settings. Those that it had before keep their senders.
  void serve(const std::vector<std::shared_ptr<StreamWorker>>& workers);
  /// Stops reading, lets the workers finish, and answers for what they did.
  void stop();
  /// Of messages that named no known stream.
  MessageCounts strays() const;

 private:
  /// A plant's own socket.
  struct Source {
    std::string endpoint;
    std::string server_key;
    zmq::socket_t socket;
  };
  struct Lane {
    std::shared_ptr<StreamWorker> worker;
    SenderLedger senders;
    Source subscribed;
    Source pulled;

    /// A PUSH sender cannot be told to retry, but it waits while it is not read.
    bool wants(const Source& source) const { return &source != &pulled || worker->free_bytes() > 0; }
  };
  /// Where a message came from.
  struct Origin {
    /// Empty if the sender cannot be answered.
    std::string route;
    std::shared_ptr<Lane> lane;
    std::uint64_t run = 0;
    std::uint64_t sequence = 0;
    std::uint64_t resends_from = 0;
    std::shared_ptr<SenderAccount> account = std::make_shared<SenderAccount>();
    std::string owner;
  };
  struct Receipt {
    Origin origin;
    std::size_t bytes;
    Outcome outcome;
  };

  void run(const std::stop_token& stop);
  void read_router();
  void connect_source(Source& source, const StreamConfig& stream, const Setting& setting);
  void read_source(const std::shared_ptr<Lane>& lane, Source& source);
  void admit(Origin origin, std::span<zmq::message_t> frames);
  static void expect_in_turn(const Origin& origin);
  v1::Header identify(Origin& origin, std::span<zmq::message_t> frames);
  Refused not_here(const std::string& stream, Origin& origin) const;
  void enqueue(const Origin& origin, Delivery delivery);
  void take_number(const Origin& origin);
  void refuse(const Origin& origin, const Refused& refused);
  void answer_probe(const Origin& origin, const v1::Probe& probe);
  void answer_receipts();
  void answer(const Origin& origin, v1::Reply reply, const std::optional<Refused>& refusal = std::nullopt);

  zmq::context_t& context_;
  const Gate& gate_;
  std::uint64_t run_;
  std::size_t max_message_;
  zmq::socket_t router_;
  std::string endpoint_;
  std::map<std::string, std::shared_ptr<Lane>> lanes_;
  Finder finder_;
  Mailbox<Receipt> receipts_;
  DropLog log_;
  mutable std::mutex strays_mutex_;
  MessageCounts strays_;
  std::jthread thread_;
};

}  // namespace millwatch
