#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "pipeline/core/time.hpp"

namespace millwatch::acoustic {

/// The times in which the feed is known to have been away, and which are thus no sign that a source is quiet.
class Outages {
 public:
  /// What a step from one judgement to the next has lacked.
  struct Step {
    Duration observed;
    Duration missed;
    /// Whether the window has lacked anything.
    bool lately;
  };

  explicit Outages(Duration window) : window_(window) {}

  /// It may come ahead of its time. What was heard speaks for the start of the gap after it, or a feed of short
  /// snapshots would take years to show that a source has stopped.
  void note(const Period& gap) {
    if (gap.end - gap.start > window_ / 8) outages_.push_back({gap.start + window_ / 8, gap.end});
  }

  Step step_to(TimePoint time) {
    const TimePoint from = std::exchange(judged_, time);
    const Duration away = missed(from, time);
    const Step step{time - from - away, away, missed(time - window_, time) > Duration{}};
    std::erase_if(outages_, [&](const Period& outage) { return outage.end <= time - window_; });
    return step;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(outages_, judged_);
  }

 private:
  Duration missed(TimePoint from, TimePoint to) const {
    Duration span{};
    for (const Period& outage : outages_)
      span += std::max(std::min(to, outage.end) - std::max(from, outage.start), Duration{});
    return span;
  }

  Duration window_;
  std::vector<Period> outages_;
  TimePoint judged_ = kEarliestTime;
};

}  // namespace millwatch::acoustic
