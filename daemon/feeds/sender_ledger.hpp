#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "daemon/store/stream_store.hpp"

namespace millwatch {

/// Where one sender stands with one stream.
struct SenderAccount {
  /// The last sequence number that was queued or refused for good, and the last that is settled.
  std::uint64_t taken = 0;
  std::uint64_t acknowledged = 0;
  /// The message that found the queue full. Later ones must not overtake it.
  std::uint64_t blocked_at = 0;
  std::uint64_t missed = 0;
  std::size_t queued_bytes = 0;
  std::uint64_t last_use = 0;

  /// Returns how many numbers were skipped. A sender that does not resend may have been joined late.
  std::uint64_t take(std::uint64_t sequence, bool resends) {
    if (sequence <= taken) return 0;
    const std::uint64_t skipped = taken > 0 || resends ? sequence - taken - 1 : 0;
    missed += skipped;
    taken = sequence;
    blocked_at = 0;
    return skipped;
  }

  void settle(std::uint64_t sequence) { acknowledged = queued_bytes == 0 ? taken : std::max(acknowledged, sequence); }
};

/// The senders of one stream. It forgets the one longest unheard, so that it stays small.
class SenderLedger {
 public:
  explicit SenderLedger(const std::vector<v1::stored::Sender>& stored) {
    for (const auto& sender : stored) {
      SenderAccount& known = *account(sender.source(), sender.run());
      known.taken = known.acknowledged = sender.sequence();
    }
  }

  std::shared_ptr<SenderAccount> account(const std::string& source, std::uint64_t run) {
    auto& account = accounts_[{source, run}];
    if (!account) account = std::make_shared<SenderAccount>();
    account->last_use = ++uses_;
    if (accounts_.size() > store::kMostSenders) {
      accounts_.erase(
          std::ranges::min_element(accounts_, {}, [](const auto& entry) { return entry.second->last_use; }));
    }
    return account;
  }

 private:
  std::map<std::pair<std::string, std::uint64_t>, std::shared_ptr<SenderAccount>> accounts_;
  std::uint64_t uses_ = 0;
};

}  // namespace millwatch
