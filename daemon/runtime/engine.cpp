#include "daemon/runtime/engine.hpp"

#include "daemon/files/temp_file.hpp"

namespace millwatch {
namespace {

class TemporarySpools final : public Spools {
 public:
  SpoolId open() override { return spools_.try_emplace(++opened_).first->first; }
  void append(SpoolId id, std::string_view block) override {
    Spool& spool = spools_.at(id);
    spool.file.append(std::as_bytes(std::span(block)));
    spool.offsets.push_back(spool.file.size());
  }
  std::size_t blocks(SpoolId id) const override { return spools_.at(id).offsets.size() - 1; }
  std::string read(SpoolId id, std::size_t block) const override {
    const Spool& spool = spools_.at(id);
    std::string bytes(spool.offsets.at(block + 1) - spool.offsets[block], '\0');
    spool.file.read_at(spool.offsets[block], std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }
  void drop(SpoolId id) override { spools_.erase(id); }

 private:
  struct Spool {
    files::TempFile file;
    std::vector<std::uint64_t> offsets{0};
  };
  std::map<SpoolId, Spool> spools_;
  SpoolId opened_ = 0;
};

}  // namespace

Engine::Engine(const StreamConfig& config, const Backend& backend, Spools* spools)
    : config_(config),
      kernels_(backend.open()),
      temporary_spools_(std::make_unique<TemporarySpools>()),
      stream_(config.name, *config.kind, config.settings,
              {*kernels_, spools != nullptr ? *spools : *temporary_spools_, clock_, spools != nullptr}) {}

std::vector<std::string> Engine::load_baseline(const std::stop_token& stop) {
  const auto file = open_baseline(config_);
  return file ? learn_from(*file, stop) : std::vector<std::string>();
}

std::vector<std::string> Engine::learn_from(FileFeed& file, const std::stop_token& stop) try {
  stream_.pipeline().begin_baseline();
  while (file.next()) {
    if (stop.stop_requested()) return {};
    stream_.push({file.header(), file.frame()});
  }
  file.expect_all_read();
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
