#include "daemon/runtime/engine.hpp"

#include "daemon/files/temp_file.hpp"

namespace millwatch {
namespace {

class FileSpool final : public Spool {
 public:
  explicit FileSpool(const std::filesystem::path& folder) : file_(folder) {}
  void append(std::span<const std::byte> bytes) override { file_.append(bytes); }
  void read(std::uint64_t offset, std::span<std::byte> bytes) const override { file_.read_at(offset, bytes); }
  void clear() override { file_.clear(); }

 private:
  files::TempFile file_;
};

}  // namespace

Engine::Engine(const StreamConfig& config, const Backend& backend, const std::filesystem::path& folder)
    : config_(config),
      kernels_(backend.open()),
      spool_(std::make_unique<FileSpool>(folder)),
      stream_(config.name, *config.kind, config.settings, {*kernels_, *spool_, clock_}) {}

std::vector<std::string> Engine::load_baseline(const std::stop_token& stop) {
  if (!config_.settings.has(kBaselineFile)) return {};
  return learn_from(*open_baseline(config_.settings), stop);
}

std::vector<std::string> Engine::learn_from(SensorFiles& file, const std::stop_token& stop) try {
  stream_.pipeline().begin_baseline();
  while (file.next()) {
    if (stop.stop_requested()) return {};
    stream_.push({file.header(), file.frame()});
  }
  stream_.pipeline().end_baseline();
  return file.notes();
} catch (const InputError& error) {
  throw config_.settings.error(kBaselineFile, error.what());
}

std::unique_ptr<SensorFiles> open_baseline(const Settings& settings) try {
  return std::make_unique<SensorFiles>(std::vector<std::filesystem::path>{settings.text(kBaselineFile)}, settings);
} catch (const InputError& error) {
  throw settings.error(kBaselineFile, error.what());
}

}  // namespace millwatch
