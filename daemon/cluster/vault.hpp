#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "daemon/cluster/nats.hpp"
#include "daemon/store/stream_store.hpp"

namespace millwatch::cluster {

/// Where JetStream keeps one stream.
struct Shelf {
  std::string claims() const { return subject + ".log.claim"; }
  std::string entries() const { return subject + ".log.entry"; }
  /// Both of those.
  std::string log() const { return subject + ".log.*"; }
  std::string chunks() const { return subject + ".chunk"; }

  std::string stream;
  /// JetStream's stream, which it shares with others.
  std::string shard;
  std::string subject;
};

/// JetStream answers, and lacks what it has acknowledged. A leader that has just been elected may only be behind.
class Missing : public NatsError {
  using NatsError::NatsError;
};

/// A worker's use of JetStream, and its claims there. Safe to share between threads.
///
/// Nothing rests on compare-and-swap. JetStream puts a stream's claims and entries in one order, and an entry counts
/// only if the last claim before it is its writer's. A writer that still finds its claim to be the last after a write
/// knows that the write counts, and only then tells anybody.
class Vault {
 public:
  struct Claim {
    std::uint64_t writer = 0;
    std::uint64_t sequence = 0;
  };

  /// The connection must outlive it.
  Vault(Nats& nats, const Settings& settings);

  Nats& nats() { return nats_; }
  Shelf shelf_of(const std::string& stream) const;

  /// Tries until it works. After a while it tells the listener why not, and later "". Without a listener it gives up
  /// after a minute. Throws Dismissed, and Missing if that lasts.
  void persist(const std::function<void()>& work, const store::StallListener& listener = {});
  Claim claim(const Shelf& shelf);
  void release(const Shelf& shelf);
  /// One try. Throws NatsError, and Dismissed if the claim is no longer the last.
  void confirm(const Shelf& shelf, const Claim& claim);

  /// From now on, a server that does not answer holds nothing up for long.
  void wind_down();
  /// Throws Dismissed, as all else does from then on.
  [[noreturn]] void dismiss(const std::string& why);
  void expect_in_charge() const;

 private:
  static constexpr std::size_t kShards = 8;

  struct Shard {
    std::mutex mutex;
    bool exists = false;
  };

  static std::size_t shard_of(const std::string& stream);
  void watch_claims(const std::stop_token& stop);

  Nats& nats_;
  const std::string name_;
  const int worker_;
  const int replicas_;
  std::array<Shard, kShards> shards_;
  std::atomic<Duration> give_up_at_ = Duration::max();
  std::atomic<bool> remarked_ = false;
  mutable std::mutex mutex_;
  /// By stream.
  std::map<std::string, Claim> claims_;
  std::string dismissal_;
  std::jthread thread_;
};

}  // namespace millwatch::cluster
