#pragma once

#include "millwatch/v1/bursts.pb.h"
#include "pipeline/acoustic/acoustic_config.hpp"

namespace millwatch::acoustic {

struct Spectrum {
  /// Only spectra that agree in these can be compared.
  int channel = 0;
  double rate = 0;
  int length = 0;
  std::vector<float> values;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(channel, rate, length, values);
  }
};

struct TimedHit {
  TimePoint time;
  v1::Hit hit;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(time, hit);
  }
};

/// `start` is the time of the record's or the recording's first sample.
TimedHit describe(const Hit& hit, int channel, const std::string& name, TimePoint start, const Format& format,
                  const AcousticConfig& config);

inline constexpr float kClearMargin = 2;

/// What one channel has heard of a burst.
struct Heard {
  /// `start` is the time of the trace's first sample.
  static Heard from(const Reading& reading, int channel, TimePoint start, const Format& format,
                    const AcousticConfig& config);

  /// It has heard a burst, and not noise that just reached the threshold.
  bool is_clear(const AcousticConfig& config) const { return margin >= kClearMargin && ratio > config.filter_ratio; }

  int channel = 0;
  /// Of the first sample over the threshold.
  std::optional<TimePoint> hit;
  /// In nanoseconds after that.
  std::optional<double> pick;
  double amplitude_db = 0;
  /// Its peak over its threshold.
  float margin = 0;
  float ratio = 0;
  bool clipped = false;
  bool dead = false;
  /// Only of the channels that a cluster may come to compare.
  std::optional<Spectrum> spectrum;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(channel, hit, pick, amplitude_db, margin, ratio, clipped, dead, spectrum);
  }
};

/// An acoustic event on its way from the waveforms to the clusters.
struct Burst {
  /// The one that was hit first, or null.
  const Heard* first() const;
  std::vector<int> clear_channels(const AcousticConfig& config) const;
  void flag(v1::Burst::Flag flag);
  bool flagged(v1::Burst::Flag flag) const;
  /// Applies the reduction filter, of which so many channels must pass, and sums up the channels in the result.
  void screen(const AcousticConfig& config, int least);

  TimePoint time;
  /// The lowest of its channels.
  double rate = 0;
  std::vector<Heard> channels;
  /// The channels that have heard it clearly, if they are too few to locate it.
  std::vector<int> too_few;
  std::uint64_t hit_count = 0;
  /// With `list_hits`.
  std::vector<TimedHit> hits;
  v1::Burst result;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(time, rate, channels, too_few, hit_count, hits, result);
  }
};

/// From the examiner's last batch, which holds the channels of these bursts in order. Takes the spectra of the early
/// ones, which other bursts from the same place may hit first. With `single`, each burst is one hit, and gets its own.
void take_spectra(Examiner& examiner, int length, std::span<Burst> bursts, const AcousticConfig& config,
                  bool single = false);
/// For a burst that has been put together from those.
void keep_early_spectra(Burst& burst, const AcousticConfig& config);

}  // namespace millwatch::acoustic
