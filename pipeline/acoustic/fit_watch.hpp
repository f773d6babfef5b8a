#pragma once

#include <deque>
#include <set>

#include "pipeline/acoustic/burst.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

/// Raises NOT_MONITORING while bursts get no position, so that a crack could go unseen.
class FitWatch {
 public:
  FitWatch(const AcousticConfig& config, Results& results) : config_(config), results_(results) {}

  /// Takes its position away again if that is likely to be chance.
  void add(Burst& burst);
  void judge(TimePoint time);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(misfits_, too_few_, hearing_, last_heard_);
  }

 private:
  bool is_chance(const v1::Burst& burst) const;
  void count_channels(const Burst& burst);
  void judge_fits(TimePoint time);
  void judge_channels(TimePoint time);

  const AcousticConfig& config_;
  Results& results_;
  /// Of the latest bursts with enough picks.
  std::deque<bool> misfits_;
  /// The bursts in a row that too few channels have heard, those channels, and when the last came.
  int too_few_ = 0;
  std::set<int> hearing_;
  TimePoint last_heard_;
};

}  // namespace millwatch::acoustic
