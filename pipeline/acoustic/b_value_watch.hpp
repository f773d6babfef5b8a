#pragma once

#include <deque>

#include "pipeline/acoustic/acoustic_config.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

/// Raises B_VALUE when large events make up too much of all: the slope of their amplitudes, by Aki's estimate.
class BValueWatch {
 public:
  BValueWatch(const AcousticConfig& config, Results& results) : config_(config), results_(results) {}

  void add(TimePoint time, double amplitude_db);
  /// The feed has been away for `missed` since the last call.
  void judge(TimePoint time, Duration missed);
  /// Forgets the amplitudes if those to come will have another floor or scale.
  void follow_settings();

  template <class Archive>
  void serialize(Archive& archive) {
    archive(latest_, missed_, measure_);
  }

 private:
  using Measure = std::tuple<std::optional<double>, std::optional<double>>;

  Measure measure() const { return {config_.b_floor, config_.given_volts()}; }
  double floor() const;

  const AcousticConfig& config_;
  Results& results_;
  /// The time and the amplitude of each, newest first.
  std::deque<std::tuple<TimePoint, double>> latest_;
  /// Since the newest.
  Duration missed_{};
  Measure measure_ = measure();
};

}  // namespace millwatch::acoustic
