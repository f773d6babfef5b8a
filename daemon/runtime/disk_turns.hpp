#pragma once

#include <algorithm>
#include <memory>
#include <mutex>

#include "pipeline/core/time.hpp"

namespace millwatch {

/// Spaces out the writing that nobody waits for. If a hundred streams each synced every row, or all wrote their
/// checkpoints at once, the disk would never be free for an alarm.
class DiskTurns {
 public:
  static constexpr Duration kSpacing = std::chrono::milliseconds{2};
  static constexpr Duration kLongestWait = std::chrono::milliseconds{200};

  /// The one that all streams share, as they do the disk.
  static DiskTurns& shared() {
    static DiskTurns turns;
    return turns;
  }

  /// When it is the caller's turn.
  Duration for_commit(Duration now) {
    const std::lock_guard lock(mutex_);
    return last_ = std::clamp(last_ + kSpacing, now, now + kLongestWait);
  }

  /// It lasts as long as the pointer, which is empty while another has it.
  std::shared_ptr<void> for_checkpoint() {
    const std::lock_guard lock(mutex_);
    if (!checkpoint_.expired()) return nullptr;
    auto turn = std::make_shared<char>();
    checkpoint_ = turn;
    return turn;
  }

 private:
  std::mutex mutex_;
  Duration last_{};
  std::weak_ptr<void> checkpoint_;
};

}  // namespace millwatch
