#pragma once

#include "daemon/cluster/calls.hpp"
#include "daemon/publish/publisher.hpp"

namespace millwatch::cluster {

/// The records of the whole cluster: this worker's own, and the others' as they last told them. The alarms of a worker
/// that does not answer stay as they were. Safe to share between threads.
class Peers final : public Records {
 public:
  /// The last two must outlive it. The publisher's heartbeats get the others' numbers too.
  Peers(const Config& config, Calls& calls, Publisher& own);

  int index() const { return index_; }
  int count() const { return static_cast<int>(peers_.size()); }
  /// Of the streams in these settings.
  void follow(const Config& config);
  /// Throws InputError if there is no such stream.
  int worker_of(const std::string& stream) const;
  /// Of another worker's stream: that worker's ingest socket, or "" while that is not known.
  std::optional<std::string> ingest_of(const std::string& stream) const;

  /// Waits while the worker lives. Throws its error, as InputError if the request was at fault.
  wire::Reply ask(int worker, const wire::Request& request) const;
  /// Asks at once for news, and with `whole` for the status too.
  void refresh(int worker, bool whole = false) const;
  void refresh_all(bool whole) const;
  void add_to(v1::Status& status) const;
  void add_to(v1::Overview& overview) const;
  /// Ends all waiting.
  void stop();

  std::vector<v1::Event> alarms() const override;
  std::uint64_t alarm_revision() const override;
  std::vector<std::string> streams() const override;
  Cursor latest() const override;
  std::vector<store::StoredEvent> stored_in(const std::vector<Stretch>& stretches) const override;
  std::vector<std::string> troubles() const override;

 private:
  struct Peer {
    /// Held while it is asked for news, so that older news cannot replace newer.
    std::mutex asking;
    /// Without its status.
    wire::Summary summary;
    v1::Status status;
    /// Why it is out of reach, or "".
    std::string trouble = "it has not answered yet";
  };
  struct Placed {
    int worker;
    std::string kind;
  };

  void note_trouble(int worker, const std::string& why) const;
  bool answers(int worker) const;
  /// With the lock held.
  v1::Heartbeat others() const;

  const int index_;
  Calls& calls_;
  Publisher& own_;
  mutable std::mutex mutex_;
  std::map<std::string, Placed> streams_;
  /// By number. Our own stays empty.
  mutable std::vector<Peer> peers_;
  mutable std::uint64_t revision_ = 0;
  std::atomic<bool> stopped_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace millwatch::cluster
