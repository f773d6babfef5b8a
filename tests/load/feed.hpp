#pragma once

#include <functional>

#include "daemon/feeds/sender.hpp"
#include "millwatch/v1/events.pb.h"

namespace millwatch::load {

struct Parcel {
  v1::Header header;
  zmq::message_t frame;
  /// Or frames, or records.
  std::uint64_t rows = 0;
  /// Of its newest data.
  TimePoint time;
};

/// An endless supply of a stream's messages.
struct Source {
  std::function<Parcel()> next;
  /// How far the data must be beyond an event's time to decide it.
  std::function<Duration(const v1::Event&)> lead = [](const v1::Event&) { return Duration{}; };
};

/// Sends a source to its stream, and remembers when each message was due.
class Feed {
 public:
  Feed(const std::string& ingest, std::string stream, Source source, Sender::Options options = {})
      : stream_(std::move(stream)), source_(std::move(source)), sender_(ingest, stream_, std::move(options)) {}

  const std::string& stream() const { return stream_; }
  /// Makes the next message now, so that its making is no part of a latency.
  void prepare() { next_ = source_.next(); }
  /// Without a time, it is due at once.
  void send(std::optional<Duration> due = std::nullopt);
  void drain() { sender_.drain(); }
  /// Returns when they are acknowledged.
  void send_rows(std::uint64_t rows);
  /// The same for a time, after which it returns the bytes a second.
  double flood(Duration time);

  std::uint64_t rows() const { return rows_; }
  double bytes() const { return bytes_; }
  /// When the message that decided it was due, if that is one of ours.
  std::optional<Duration> decided_at(const v1::Event& event) const;

 private:
  std::string stream_;
  Source source_;
  std::optional<Parcel> next_;
  Sender sender_;
  std::vector<std::pair<TimePoint, Duration>> sent_;
  std::uint64_t rows_ = 0;
  double bytes_ = 0;
};

/// Sends a message to each feed in every period, so many at once and those at even steps. Returns how far it ever fell
/// behind.
Duration pace(std::span<Feed* const> feeds, int at_once, Duration period, Duration start, Duration end);

}  // namespace millwatch::load
