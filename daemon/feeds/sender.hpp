#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <zmq.hpp>

#include "daemon/access/keys.hpp"
#include "millwatch/v1/ingest.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch {

/// Feeds one stream of a daemon: numbers the messages, keeps within the credit, and resends each until it is
/// acknowledged, through restarts of the daemon too. In a cluster, it finds the stream's worker from any. Throws
/// InputError if a message is refused for good.
class Sender {
 public:
  struct Options {
    ClientKeys keys;
    /// How long the daemon may go without a word. Without it, 10 s at first, and for ever once it has answered.
    std::optional<Duration> patience;
    /// For senders that share a thread of ZeroMQ's. Without it, each has its own.
    std::shared_ptr<zmq::context_t> context;
  };

  /// Returns once the daemon has answered.
  Sender(std::string endpoint, std::string stream, Options options = {});

  const v1::StreamInfo& info() const { return info_; }
  /// Waits while there is no credit.
  void send(v1::Header header, std::span<const std::byte> frame);
  /// The same without a copy.
  void send(v1::Header header, zmq::message_t frame);
  /// Returns when all has been acknowledged.
  void drain();
  /// The same, after telling the stream that the data ends here.
  void finish();
  /// By reason.
  const std::map<std::string, std::uint64_t>& dropped_rows() const { return dropped_rows_; }

 private:
  struct Pending {
    v1::Header header;
    zmq::message_t frame;
    std::size_t bytes;
  };

  void connect_to(const std::string& endpoint);
  void follow(const std::string& owner);
  void expect_patience() const;
  void address(v1::Header& header) const;
  void transmit();
  void probe();
  void await_reply();
  bool journalled() const;
  void handle_silence();
  void handle(const v1::Reply& reply);

  /// The one that was given, and the one in use.
  std::string first_endpoint_;
  std::string endpoint_;
  std::string stream_;
  Options options_;
  std::uint64_t run_;
  zmq::socket_t socket_;
  v1::StreamInfo info_;
  std::uint64_t daemon_run_ = 0;
  Duration heard_at_;
  Duration connected_at_{};
  Duration acknowledged_at_{};
  /// It has said that it waits.
  bool waiting_ = false;

  /// Not yet acknowledged. The first `sent_` of them are on their way.
  std::deque<Pending> pending_;
  std::size_t sent_ = 0;
  std::size_t sent_bytes_ = 0;
  std::uint64_t sequence_ = 0;
  std::uint64_t credit_ = 0;
  std::uint64_t probes_ = 0;
  /// Nothing is sent until the last probe's answer has told where to go on from.
  bool probing_ = false;
  std::map<std::string, std::uint64_t> dropped_rows_;
};

}  // namespace millwatch
