#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "pipeline/core/time.hpp"

namespace millwatch {

/// Tells from a stream's groups of messages whether more will come before these are answered. Only then may a commit
/// wait. Messages that come together show a sender that does not wait for each answer.
class SenderPace {
 public:
  /// For each message of the group.
  void note_arrival(Duration time) {
    if (count_++ == 0) {
      first_ = time;
    } else {
      gap_ = (time - first_) / (count_ - 1);
    }
  }
  /// None has come in time, so the sender may be waiting after all.
  void note_silence() { gap_.reset(); }
  void end_group() {
    if (std::exchange(count_, 0) < 2) gap_.reset();
  }

  /// How long to wait for the next message. None to commit at once.
  std::optional<Duration> patience() const {
    return gap_ ? std::optional(std::min(2 * *gap_, kLongest)) : std::nullopt;
  }

 private:
  /// It covers a camera at 25 frames a second.
  static constexpr Duration kLongest = std::chrono::milliseconds{70};

  Duration first_{};
  int count_ = 0;
  /// The mean in this group, or else in the last.
  std::optional<Duration> gap_;
};

}  // namespace millwatch
