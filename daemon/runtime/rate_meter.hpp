#pragma once

#include <deque>

#include "pipeline/core/time.hpp"

namespace millwatch {

/// A rate over the last few dozen deliveries, which suits a row an hour as well as a million a second.
class RateMeter {
 public:
  void add(Duration now, std::uint64_t rows) {
    total_ += rows;
    if (marks_.size() > 1 && now - marks_[marks_.size() - 2].first < kLeastStep) marks_.pop_back();
    marks_.emplace_back(now, total_);
    if (marks_.size() > kMarks) marks_.pop_front();
  }

  /// It falls once the next delivery is overdue, and is 0 once that is long so.
  double per_second(Duration now) const {
    if (marks_.size() < 2) return 0;
    const double span = to_seconds(marks_.back().first - marks_.front().first);
    const double overdue = to_seconds(now - marks_.back().first) / (2 * span / static_cast<double>(marks_.size() - 1));
    if (overdue > kLongOverdue) return 0;
    return static_cast<double>(total_ - marks_.front().second) / span / std::max(1.0, overdue);
  }

 private:
  static constexpr std::size_t kMarks = 24;
  static constexpr double kLongOverdue = 5;
  static constexpr Duration kLeastStep = std::chrono::seconds{1};

  std::uint64_t total_ = 0;
  /// The uptime, and the total by then.
  std::deque<std::pair<Duration, std::uint64_t>> marks_;
};

}  // namespace millwatch
