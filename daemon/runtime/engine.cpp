#include "daemon/runtime/engine.hpp"

#include "daemon/runtime/temporary_spools.hpp"
#include "daemon/runtime/thread_crew.hpp"
#include "pipeline/sensors/faults/fault_settings.hpp"

namespace millwatch {

using sensors::faults::kCalibration;

Engine::Engine(const StreamConfig& config, const Backend& backend, Spools* spools, Recall recall)
    : config_(config),
      kernels_(backend.open()),
      temporary_spools_(std::make_unique<TemporarySpools>()),
      clock_(*kernels_),
      stream_(config.name, *config.kind, config.settings,
              {*kernels_, spools != nullptr ? *spools : *temporary_spools_, clock_, spools != nullptr, recall,
               shared_crew()}) {}

std::vector<std::string> Engine::load_baseline(const std::stop_token& stop) {
  const auto file = open_baseline(config_);
  return file ? learn_from(*file, stop) : std::vector<std::string>();
}

bool Engine::read(FileFeed& file, const std::stop_token& stop) {
  while (file.next()) {
    if (stop.stop_requested()) return false;
    stream_.push({file.header(), file.frame()});
  }
  file.expect_all_read();
  return true;
}

std::vector<std::string> Engine::load_calibration(const std::stop_token& stop) try {
  const std::string path = config_.settings.text(kCalibration);
  if (path.empty() || path == stream_.pipeline().calibration()) return {};
  const auto file = open_files(config_, {path});
  stream_.pipeline().begin_calibration();
  if (!read(*file, stop)) return {};
  stream_.pipeline().end_calibration(path);
  return file->notes();
} catch (const InputError& error) {
  throw config_.settings.error(kCalibration, std::string("faults.calibration: ") + error.what());
}

std::vector<std::string> Engine::learn_from(FileFeed& file, const std::stop_token& stop) try {
  stream_.pipeline().begin_baseline();
  if (!read(file, stop)) return {};
  stream_.pipeline().end_baseline();
  return file.notes();
} catch (const InputError& error) {
  throw config_.settings.error(kBaselineFile, error.what());
}

std::unique_ptr<FileFeed> open_baseline(const StreamConfig& stream) try {
  return stream.settings.has(kBaselineFile) ? open_files(stream, {stream.settings.text(kBaselineFile)}) : nullptr;
} catch (const InputError& error) {
  throw stream.settings.error(kBaselineFile, error.what());
}

}  // namespace millwatch
