#pragma once

#include "pipeline/acoustic/acoustic_settings.hpp"
#include "pipeline/acoustic/amounts.hpp"
#include "pipeline/acoustic/kernels/examiner.hpp"
#include "pipeline/acoustic/kernels/scanner.hpp"
#include "pipeline/acoustic/layout.hpp"

namespace millwatch::acoustic {

/// What the samples of a message are.
struct Format {
  /// Their numbers, in the order of the traces.
  std::vector<int> channels;
  SampleType type = SampleType::kInt16;
  double rate = 0;
  /// As the sender gave them, or 0.
  double volts_per_count = 0;
  double threshold = 0;
  double full_scale = 0;
  int pretrigger = 0;

  bool operator==(const Format&) const = default;
  int width() const { return static_cast<int>(channels.size()); }
  Duration time_of(std::int64_t samples) const {
    return Duration{samples == 0 ? 0 : std::llround(samples * 1e9L / rate)};
  }
  std::int64_t samples_in(Duration time) const { return std::llround(to_seconds(time) * rate); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(channels, type, rate, volts_per_count, threshold, full_scale, pretrigger);
  }
};

/// As `neighbour_radius` and `cluster_distance`.
struct Radii {
  double neighbour = 0;
  double cluster = 0;
};

/// An acoustic stream's settings, with the defaults worked out.
struct AcousticConfig {
  /// Throws InputError if the settings do not fit together.
  explicit AcousticConfig(const Settings& settings);

  // What they mean for some samples.
  double volts_per_count(const Format& format) const;
  double decibels(const Format& format, double size) const;
  bool clipped(const Format& format, const Reading& reading) const;
  Recipe recipe(const Format& format) const;
  HitRules hit_rules(const Format& format) const;
  Duration jitter(const Format& format) const;
  // At a low sample rate, positions fall on a coarse lattice.
  Search search(double rate) const;
  Radii radii(double rate) const;
  /// Below it, one cluster would cover much of the structure.
  double lowest_rate() const;

  /// The channels that an event takes, of a source with so many.
  int least(int channels) const { return layout.sensors.empty() ? std::min(layout.least(), channels) : layout.least(); }

  /// `volts_per_count`, if it is set.
  std::optional<double> given_volts() const { return volts_per_count_; }

  Layout layout;
  bool records;
  std::vector<int> excluded;
  Duration interval;
  Duration lateness;
  std::optional<double> high_pass;
  Duration event_window{};
  int record_samples;
  double filter_ratio;
  Scaling scaling;

  Duration hop;
  Duration window;
  std::size_t max_events;
  std::size_t max_spectra;
  int neighbours;
  double family_distance;

  std::uint64_t min_growth;
  double growth_factor;
  double min_rate;
  double rate_factor;
  double b_limit;
  std::optional<double> b_floor;
  std::size_t b_events;
  bool list_hits;
  bool list_members;

 private:
  std::optional<double> volts_per_count_;
  std::optional<double> full_scale_;
  std::optional<Level> threshold_;
  std::optional<double> low_pass_;
  std::optional<Duration> jitter_;
  Duration hit_definition_;
  Duration lockout_;
  bool gate_given_;
  std::optional<double> neighbour_radius_;
  std::optional<double> cluster_distance_;
  /// But for what depends on the format.
  Recipe recipe_;
};

}  // namespace millwatch::acoustic
