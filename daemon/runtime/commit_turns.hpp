#pragma once

#include <algorithm>
#include <mutex>

#include "pipeline/core/time.hpp"

namespace millwatch {

/// Spaces out the commits that nobody waits for. If a hundred streams each synced every row, the disk would never be
/// free for an alarm.
class CommitTurns {
 public:
  static constexpr Duration kSpacing = std::chrono::milliseconds{1};
  static constexpr Duration kLongestWait = std::chrono::milliseconds{100};

  /// The one that all streams share, as they do the disk.
  static CommitTurns& shared() {
    static CommitTurns turns;
    return turns;
  }

  /// When it is the caller's turn.
  Duration take(Duration now) {
    const std::lock_guard lock(mutex_);
    return last_ = std::clamp(last_ + kSpacing, now, now + kLongestWait);
  }

 private:
  std::mutex mutex_;
  Duration last_{};
};

}  // namespace millwatch
