#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

namespace millwatch::sensors::faults {

/// The highest score of the last rows. A fault takes some rows to show in full, and must not be held against its own
/// start, so the newest scores do not count yet.
class RecentPeak {
 public:
  explicit RecentPeak(std::size_t waiting) : waiting_(waiting) {}

  void add(std::int64_t row, double score) {
    for (newest_.push_back(score); newest_.size() > waiting_; newest_.pop_front()) add_at_once(row, newest_.front());
  }

  void drop_newest() { newest_.clear(); }

  /// Earlier rows are forgotten.
  std::optional<double> since(std::int64_t row) {
    while (!peaks_.empty() && peaks_.front().first < row) peaks_.pop_front();
    return peaks_.empty() ? std::nullopt : std::optional(peaks_.front().second);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(newest_, peaks_);
  }

 private:
  void add_at_once(std::int64_t row, double score) {
    while (!peaks_.empty() && peaks_.back().second <= score) peaks_.pop_back();
    peaks_.emplace_back(row, score);
  }

  std::size_t waiting_;
  std::deque<double> newest_;
  /// Each score that no later one has passed, with its row.
  std::deque<std::pair<std::int64_t, double>> peaks_;
};

}  // namespace millwatch::sensors::faults
