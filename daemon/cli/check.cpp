#include <fmt/core.h>

#include "daemon/access/access.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/file_settings.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/publish/baseline_text.hpp"
#include "daemon/runtime/engine.hpp"
#include "daemon/selection/evidence.hpp"
#include "pipeline/sensors/selection/select_settings.hpp"

namespace millwatch::cli {

void check(const std::filesystem::path& config_file, bool all) {
  const Config config = load_config(config_file);
  const Access access(config);
  const auto backend = cpu_backend();
  for (const StreamConfig& stream : config.streams) {
    Engine engine(stream, *backend);
    std::vector<std::string> notes = engine.load_calibration();
    std::ranges::move(engine.load_baseline(), std::back_inserter(notes));
    if (stream.settings.has(sensors::selection::kEvery)) read_evidence(stream.settings, notes);
    print_line(fmt::format("{}: {}", stream.name, describe_settings(stream)));
    for (const std::string& note : notes) print_line("  " + note);
    for (const v1::Event& event : engine.stream().take_events()) {
      for (const std::string& line : describe_baseline(event.baseline())) print_wrapped("  " + line);
      for (const std::string& line : describe_tags(event.baseline(), all)) print_wrapped("  " + line);
    }
  }
  print_line(fmt::format("{} is valid.", config_file.string()));
}

}  // namespace millwatch::cli
