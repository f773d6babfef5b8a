#pragma once

#include <array>
#include <numeric>
#include <string>

#include "daemon/runtime/stage_clock.hpp"

namespace millwatch {

/// received = processed + dropped + those in the queue.
struct MessageCounts {
  std::uint64_t received = 0;
  std::uint64_t processed = 0;
  std::array<std::uint64_t, kReasonNames.size()> dropped{};
  /// Gaps in senders' sequence numbers, and what a stream without a journal has lost.
  std::uint64_t missed = 0;

  void drop(Reason reason) { ++dropped.at(static_cast<std::size_t>(reason)); }
  /// Without those that flow control has had sent again, or that came twice.
  std::uint64_t refused_for_good() const {
    std::uint64_t count = std::reduce(dropped.begin(), dropped.end());
    for (const Reason harmless : {Reason::kQueueFull, Reason::kOutOfOrder, Reason::kDuplicate})
      count -= dropped.at(static_cast<std::size_t>(harmless));
    return count;
  }
};

/// A stream at one moment.
struct StreamStatus {
  std::string name;
  std::string_view kind;
  bool shadow = false;
  /// It has recovered its state, or loaded its baseline file.
  bool started = false;
  /// Why it has stopped, if it has.
  std::string failure;
  /// Why it cannot take data for now, and why it has left the GPU.
  std::string storage_failure;
  std::string gpu_failure;
  std::uint64_t journal_bytes = 0;
  MessageCounts messages;
  RowCounts rows;
  double rows_per_second = 0;
  Progress progress;
  std::size_t queue_messages = 0;
  std::size_t queue_bytes = 0;
  /// Of the oldest message in the queue.
  Duration queue_wait{};
  StageClock::Seconds stage_seconds;
};

}  // namespace millwatch
