#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "pipeline/core/time.hpp"

namespace millwatch::store {

/// Keeps the disk free for alarms. It serves in order of arrival, so all other writing is spaced out and held back.
class DiskTurns {
 public:
  /// It lasts as long as the pointer.
  using Turn = std::shared_ptr<void>;

  /// Bulk goes to the disk in steps of this size.
  static constexpr std::uint64_t kStepBytes = 1 << 20;

  /// The one that all streams share, as they do the disk.
  static DiskTurns& shared();

  /// When a commit that is not urgent has its turn.
  Duration for_commit(Duration now);
  /// Empty while more than so many others have one.
  Turn for_checkpoint(double others);
  /// At once, and for any number.
  Turn for_alarm();
  /// Call it before each step of bulk. It waits until no alarm has a turn, but so briefly that a flood of them stops
  /// nothing.
  void give_way();

 private:
  std::mutex mutex_;
  Duration last_{};
  /// Each checkpoint has a copy.
  const Turn checkpoint_ = std::make_shared<char>();
  int alarms_ = 0;
  std::condition_variable alarm_stored_;
};

}  // namespace millwatch::store
