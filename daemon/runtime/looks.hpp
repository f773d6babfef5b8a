#pragma once

#include <deque>
#include <functional>
#include <string>
#include <utility>

#include "pipeline/core/time.hpp"

namespace millwatch {

/// The views that wait for a stream's thread. While data is coming they get a tenth of its time, so that consoles
/// wait and ingest does not. Times are uptimes.
class Looks {
 public:
  /// Is called once: with the reason why it cannot be answered, or with "".
  using Look = std::function<void(const std::string& refusal)>;

  /// False if too many wait.
  bool add(Look look) {
    if (waiting_.size() >= kMost) return false;
    waiting_.push_back(std::move(look));
    return true;
  }
  bool is_due(Duration now) const { return !waiting_.empty() && (now >= paid_at_ - kCredit || now - data_at_ > kIdle); }
  Look take() {
    Look look = std::move(waiting_.front());
    waiting_.pop_front();
    return look;
  }
  std::deque<Look> take_all() { return std::exchange(waiting_, {}); }

  void note_data(Duration now) { data_at_ = now; }
  void charge(Duration start, Duration end) {
    if (start - data_at_ <= kIdle) paid_at_ = std::max(paid_at_, start) + kShare * (end - start);
  }

 private:
  static constexpr std::size_t kMost = 64;
  static constexpr int kShare = 10;
  /// So that one person who clicks through a few views does not wait.
  static constexpr Duration kCredit = std::chrono::seconds{5};
  static constexpr Duration kIdle = std::chrono::seconds{1};

  std::deque<Look> waiting_;
  Duration data_at_{};
  /// By then, the looks so far will have taken only their share.
  Duration paid_at_{};
};

}  // namespace millwatch
