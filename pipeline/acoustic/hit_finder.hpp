#pragma once

#include <cereal/types/utility.hpp>

#include "pipeline/acoustic/intake.hpp"
#include "pipeline/acoustic/noise_floor.hpp"
#include "pipeline/acoustic/sample_buffer.hpp"

namespace millwatch::acoustic {

/// One recording without a gap: its samples, its hits, and the offsets and thresholds that follow its noise.
class HitFinder {
 public:
  HitFinder() = default;
  HitFinder(Format format, TimePoint start);

  const Format& format() const { return format_; }
  const SampleBuffer& samples() const { return samples_; }
  TimePoint time_of(std::int64_t sample) const { return start_ + format_.time_of(sample); }
  /// Keeps the times with the sender's clock, from which the sample clock drifts away.
  void shift(Duration by) { start_ += by; }

  void append(const Traces& block) { samples_.append(block); }
  /// Goes on through some of the samples, and adds the hits that close. False if it has to wait for more.
  /// With `ending`, it does not wait.
  bool scan_some(const Bench& bench, bool ending, std::vector<Hit>& hits);
  std::int64_t scanned() const { return scanned_; }
  /// No hit will come that starts earlier.
  std::int64_t settled() const;

  /// For a record that is cut from this sample on.
  Context context(int trace, std::int64_t sample, const HighPass& high_pass) const;
  void drop_before(std::int64_t sample);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(format_, start_, samples_, scanned_, ended_, channels_, noises_, floors_, starts_);
  }

 private:
  void begin(const Conditioning& conditioning);
  void end_stretch(const Bench& bench, const Conditioning& conditioning);

  Format format_;
  TimePoint start_;
  SampleBuffer samples_;
  std::int64_t scanned_ = 0;
  bool ended_ = false;
  /// These have one for each trace, once there are the samples to begin with.
  std::vector<ChannelState> channels_;
  std::vector<double> noises_;
  std::vector<NoiseFloor> floors_;
  /// The offset and the filter at the start of each segment that is kept and scanned, trace by trace.
  std::deque<std::pair<double, FilterState>> starts_;
};

}  // namespace millwatch::acoustic
