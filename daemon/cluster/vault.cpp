#include "daemon/cluster/vault.hpp"

#include <spdlog/spdlog.h>

#include <condition_variable>

#include "daemon/cluster/parts.hpp"
#include "daemon/config/cluster.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/store/errors.hpp"

namespace millwatch::cluster {
namespace {

using namespace std::chrono_literals;

/// Of cluster.proto's entries, and of the subjects. The files in a manifest have a version of their own.
constexpr std::uint32_t kVersion = 1;
constexpr Duration kRetryPause = 200ms;
/// Longer than JetStream takes to elect a leader.
constexpr Duration kStallAfter = 20s;
constexpr Duration kRemarkAfter = 3s;
constexpr Duration kLostAfter = 10s;
constexpr Duration kStartPatience = 60s;
constexpr Duration kStopPatience = 15s;

wire::Claim claim_in(const std::optional<NatsMessage>& message) {
  wire::Claim claim;
  if (message) claim.ParseFromString(message->data);
  return claim;
}

}  // namespace

Vault::Vault(Nats& nats, const Settings& settings)
    : nats_(nats),
      name_(settings.text(kClusterName)),
      worker_(worker_index(settings)),
      replicas_(static_cast<int>(settings.integer(kReplicas))),
      thread_([this](const std::stop_token& stop) { watch_claims(stop); }) {}

std::size_t Vault::shard_of(const std::string& stream) { return store::checksum(stream, 1) % kShards; }

Shelf Vault::shelf_of(const std::string& stream) const {
  std::string token = stream;
  std::ranges::replace(token, '.', '~');
  return {stream, fmt::format("{}-{}", name_, shard_of(stream)),
          fmt::format("{}.store.{}.{}", name_, shard_of(stream), token)};
}

void Vault::persist(const std::function<void()>& work, const store::StallListener& listener) {
  bool stalled = false;
  Duration last_in_doubt = uptime();
  for (const Duration start = uptime(); true; std::this_thread::sleep_for(kRetryPause)) {
    expect_in_charge();
    try {
      work();
      break;
    } catch (const Missing&) {
      if (uptime() - last_in_doubt < kLostAfter) continue;
      if (stalled) listener("");
      throw;
    } catch (const NatsError& error) {
      last_in_doubt = uptime();
      const std::string why = fmt::format(
          "cannot use JetStream ({}); it must be on, with servers enough for cluster.replicas, most of them running, "
          "and room on their disks",
          error.what());
      if (!listener && uptime() - start > kRemarkAfter && !remarked_.exchange(true))
        spdlog::warn("millwatch {}; trying on", why);
      if (uptime() > give_up_at_.load()) dismiss(why);
      if (!listener && uptime() - start > kStartPatience) throw store::Dismissed(why);
      if (listener && uptime() - start > kStallAfter && !std::exchange(stalled, true)) listener(why);
    }
  }
  if (stalled) listener("");
}

Vault::Claim Vault::claim(const Shelf& shelf) {
  release(shelf);
  Shard& shard = shards_[shard_of(shelf.stream)];
  persist([&] {
    const std::lock_guard lock(shard.mutex);
    if (!shard.exists)
      nats_.make_stream(shelf.shard, fmt::format("{}.store.{}.>", name_, shard_of(shelf.stream)), replicas_);
    shard.exists = true;
  });
  wire::Claim claim;
  persist([&] { claim = claim_in(nats_.last(shelf.shard, shelf.claims())); });
  if (claim.version() > kVersion) {
    throw std::runtime_error(
        fmt::format("JetStream has {} from a later millwatch, in version {} of the cluster's store, and this "
                    "one reads up to {}. It has been left as it is; upgrade",
                    shelf.stream, claim.version(), kVersion));
  }
  claim.set_version(kVersion);
  claim.set_writer(new_run_id());
  claim.set_worker(worker_);
  std::uint64_t sequence = 0;
  // A late copy of a claim could take the stream back from a later worker.
  const std::string id = fmt::format("{:x}", claim.writer());
  persist([&] { sequence = nats_.append(shelf.claims(), claim.SerializeAsString(), id); });
  const std::lock_guard lock(mutex_);
  return claims_[shelf.stream] = {claim.writer(), sequence};
}

void Vault::release(const Shelf& shelf) {
  const std::lock_guard lock(mutex_);
  claims_.erase(shelf.stream);
}

void Vault::confirm(const Shelf& shelf, const Claim& claim) {
  const std::optional<NatsMessage> last = nats_.last(shelf.shard, shelf.claims());
  if (!last || last->sequence < claim.sequence) {
    throw Missing(
        fmt::format("JetStream has lost this worker's claim on {}. Start the worker again, and it goes on "
                    "from its working copy",
                    shelf.stream));
  }
  if (claim_in(last).writer() == claim.writer) return;
  {
    const std::lock_guard lock(mutex_);
    if (!claims_.contains(shelf.stream) || claims_.at(shelf.stream).writer != claim.writer)
      throw NatsError("the claim is given up");
  }
  dismiss(
      fmt::format("{} has been taken over by a daemon that started later as worker {}; give each worker a number "
                  "of its own, and all the same cluster.workers",
                  shelf.stream, claim_in(last).worker()));
}

/// A worker that has nothing to write would else go on showing alarms that are no longer its own.
void Vault::watch_claims(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  for (std::string stream; !never.wait_for(lock, stop, 1s, [&] { return stop.stop_requested(); });) {
    if (claims_.empty()) continue;
    const auto next = claims_.upper_bound(stream);
    Claim claim;
    std::tie(stream, claim) = next != claims_.end() ? *next : *claims_.begin();
    lock.unlock();
    try {
      confirm(shelf_of(stream), claim);
    } catch (const std::runtime_error& error) {
      spdlog::debug("{}: {}", stream, error.what());
    }
    lock.lock();
  }
}

void Vault::wind_down() { give_up_at_ = uptime() + kStopPatience; }

void Vault::dismiss(const std::string& why) {
  const std::lock_guard lock(mutex_);
  if (dismissal_.empty()) dismissal_ = why;
  throw store::Dismissed(dismissal_);
}

void Vault::expect_in_charge() const {
  const std::lock_guard lock(mutex_);
  if (!dismissal_.empty()) throw store::Dismissed(dismissal_);
}

}  // namespace millwatch::cluster
