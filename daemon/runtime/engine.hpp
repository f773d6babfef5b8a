#pragma once

#include <stop_token>

#include "daemon/config/config.hpp"
#include "daemon/feeds/file_feed.hpp"
#include "daemon/runtime/stage_clock.hpp"
#include "pipeline/core/stream.hpp"

namespace millwatch {

/// A stream with what it needs of the world: kernels, spools and a clock for its stages.
class Engine {
 public:
  /// The arguments must outlive it. Without spools it makes temporary ones, and takes no commands on its model.
  Engine(const StreamConfig& config, const Backend& backend, Spools* spools = nullptr, Recall recall = Recall::kNone);

  /// Reads `faults.calibration`, unless the stream has had that file, and returns the reader's notes. It comes before
  /// the baseline. Throws InputError.
  std::vector<std::string> load_calibration(const std::stop_token& stop = {});
  /// Learns from `baseline_file`, if it is set, and returns the reader's notes. Throws InputError.
  std::vector<std::string> load_baseline(const std::stop_token& stop = {});
  /// The same from open_baseline()'s result.
  std::vector<std::string> learn_from(FileFeed& file, const std::stop_token& stop = {});

  Stream& stream() { return stream_; }
  const Stream& stream() const { return stream_; }
  const StageClock& clock() const { return clock_; }

 private:
  /// False if it was stopped.
  bool read(FileFeed& file, const std::stop_token& stop);

  const StreamConfig& config_;
  std::unique_ptr<Kernels> kernels_;
  std::unique_ptr<Spools> temporary_spools_;
  StageClock clock_;
  Stream stream_;
};

/// The stream's `baseline_file`, or null. Errors say where it is set.
std::unique_ptr<FileFeed> open_baseline(const StreamConfig& stream);

}  // namespace millwatch
