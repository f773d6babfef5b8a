#pragma once

#include "pipeline/acoustic/burst.hpp"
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

/// Raises CHANNEL_LOST for each channel that is flat, missing or deaf.
class ChannelWatch {
 public:
  ChannelWatch(const AcousticConfig& config, Results& results) : config_(config), results_(results) {}

  /// Of each that has passed the filter.
  void add(const Burst& burst);
  void judge(TimePoint time, const ChannelNotes& channels);
  void follow_settings(TimePoint time);
  /// By the name that its trend has.
  bool watches(const std::string& channel) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(lost_, missed_);
  }

 private:
  /// True if it is no longer in use, which ends its alarm.
  bool retire(TimePoint time, int channel);
  void raise(TimePoint time, int channel, const std::string& trouble);

  const AcousticConfig& config_;
  Results& results_;
  /// By channel: how often in a row it had no signal, and did not hear a burst that it should have.
  std::map<int, std::uint64_t> lost_;
  std::map<int, std::uint64_t> missed_;
};

}  // namespace millwatch::acoustic
