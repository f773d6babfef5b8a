#pragma once

#include <deque>

#include "pipeline/acoustic/acoustic_config.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

/// What some records, or stretches of a recording, have shown of a channel.
struct ChannelNote {
  /// None if it was dead or missing.
  void add(std::optional<double> noise) { add(ChannelNote{noise ? 0U : 1U, noise}); }
  void add(const ChannelNote& other) {
    lost += other.lost;
    if (other.noise) noise = std::min(*other.noise, noise.value_or(INFINITY));
  }

  std::uint64_t lost = 0;
  /// The lowest, in dB.
  std::optional<double> noise;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(lost, noise);
  }
};
using ChannelNotes = std::map<int, ChannelNote>;

/// Tells when a crack could go unseen: CHANNEL_LOST, and NOT_MONITORING while arrivals fit no position.
class HealthWatch {
 public:
  HealthWatch(const AcousticConfig& config, Results& results) : config_(config), results_(results) {}

  /// Of each that has passed the filter.
  void add(const v1::Burst& burst);
  void judge(TimePoint time, const ChannelNotes& channels);
  void follow_settings(TimePoint time);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(lost_, misfits_);
  }

 private:
  void judge_fits(TimePoint time);

  const AcousticConfig& config_;
  Results& results_;
  /// By channel: how often in a row.
  std::map<int, std::uint64_t> lost_;
  /// Of the latest bursts with enough picks.
  std::deque<bool> misfits_;
};

}  // namespace millwatch::acoustic
