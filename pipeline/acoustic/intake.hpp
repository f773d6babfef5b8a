#pragma once

#include "pipeline/acoustic/last_waveform.hpp"
#include "pipeline/acoustic/timeline.hpp"
#include "pipeline/acoustic/waves.hpp"

namespace millwatch::acoustic {

/// What turns waveforms into bursts, and where they go. All of it outlives an Intake.
struct Bench {
  const AcousticConfig& config;
  Scanner& scanner;
  Examiner& examiner;
  StageObserver& observer;
  Timeline& timeline;
  LastWaveform& waveform;
};

/// The most samples that a kernel is given at once.
inline constexpr std::size_t kBatchSamples = 1 << 24;
inline constexpr std::size_t kScanSamples = 1 << 22;

/// Finds the bursts in records, or in a continuous recording.
class Intake {
 public:
  virtual ~Intake() = default;

  /// They have times.
  virtual void take(const Waves& waves) = 0;
  /// Gives up waiting for more data.
  virtual void finish() = 0;
  virtual bool is_waiting() const = 0;

  virtual std::string save() = 0;
  virtual void restore(const std::string& state) = 0;
};

std::unique_ptr<Intake> record_intake(const Bench& bench);
std::unique_ptr<Intake> recording_intake(const Bench& bench);

}  // namespace millwatch::acoustic
