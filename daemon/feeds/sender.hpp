#pragma once

#include <deque>
#include <map>
#include <span>
#include <zmq.hpp>

#include "millwatch/v1/ingest.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch {

/// Feeds one stream of a daemon: numbers the messages, keeps within the credit, and resends what was turned away.
/// Throws InputError if a message is refused for good, and std::runtime_error if the daemon is gone.
class Sender {
 public:
  /// Returns once the daemon has answered. `patience` is how long it may go without a word.
  Sender(std::string endpoint, std::string stream, Duration patience = std::chrono::seconds{10});

  const v1::StreamInfo& info() const { return info_; }
  /// Waits while there is no credit.
  void send(v1::Header header, std::span<const std::byte> frame);
  /// Tells the stream that the data ends here, and returns when all of it has been processed.
  void finish();
  /// By reason.
  const std::map<std::string, std::uint64_t>& dropped_rows() const { return dropped_rows_; }

 private:
  struct Pending {
    std::uint64_t sequence;
    zmq::message_t header;
    zmq::message_t frame;
    std::size_t bytes() const { return header.size() + frame.size(); }
  };

  void address(v1::Header& header) const;
  void transmit();
  void probe();
  void await_reply();
  void handle(const v1::Reply& reply);

  std::string endpoint_;
  std::string stream_;
  Duration patience_;
  std::uint64_t run_;
  zmq::context_t context_;
  zmq::socket_t socket_;
  v1::StreamInfo info_;
  std::uint64_t daemon_run_ = 0;
  Duration heard_at_;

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
