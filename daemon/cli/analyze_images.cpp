#include <fmt/core.h>

#include "daemon/cli/analysis.hpp"
#include "daemon/cli/file_settings.hpp"
#include "daemon/cli/particle_files.hpp"
#include "daemon/cli/size_summary.hpp"
#include "daemon/feeds/image_files.hpp"
#include "daemon/files/folders.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

namespace fs = std::filesystem;

/// The frames' events are all that the summary and the files are made from.
void ask_for_particles(const AnalyzeOptions& options, Settings& settings) {
  const std::array<std::string, 4> levels{"none", "sizes", "shapes", "outlines"};
  const int needed = !options.outlines.empty() ? 3 : !options.particles.empty() ? 2 : options.json ? 0 : 1;
  if (std::ranges::find(levels, settings.text(images::kParticles)) - levels.begin() < needed) {
    settings.set(images::kParticles, {levels.at(needed)}, "analyze");
  }
}

void keep_inputs_apart(const Analysis& analysis) {
  const AnalyzeOptions& options = analysis.options;
  std::vector<fs::path> inputs = analysis.files;
  for (const Setting* setting : {&kBaselineFile, &images::kBackground}) {
    if (analysis.stream.settings.has(*setting)) inputs.emplace_back(analysis.stream.settings.text(*setting));
  }
  for (const fs::path& input : inputs) {
    if (!options.outlines.empty() && files::is_within(options.outlines, input)) {
      throw InputError(fmt::format("the outlines would be taken for frames of {} next time; name a folder outside it",
                                   input.string()));
    }
  }
  if (!options.particles.empty() && files::is_image_name(options.particles)) {
    throw InputError(fmt::format("--particles would overwrite {}; name a CSV file to write", options.particles));
  }
}

}  // namespace

void analyze_images(Analysis& analysis) {
  const AnalyzeOptions& options = analysis.options;
  Settings& settings = analysis.stream.settings;
  ImageFiles files(analysis.files, settings);
  const auto baseline = open_baseline(analysis.stream);
  if (options.config.empty())
    fit_settings_to_frames((baseline ? dynamic_cast<ImageFiles&>(*baseline) : files).frames(), settings);
  ask_for_particles(options, settings);
  keep_inputs_apart(analysis);
  analysis.prepare();
  const images::ImageConfig config(settings);
  std::optional<ParticleTable> table;
  std::optional<OutlineFolder> outlines;
  if (!options.particles.empty()) table.emplace(options.particles);
  if (!options.outlines.empty()) outlines.emplace(options.outlines, config);
  analysis.remark(fmt::format("Reading {}.", count_of(files.frames(), "frame")));

  SizeSummary summary(config, options.all && !options.json);
  std::uint64_t number = 0;
  const auto hear = [&](const v1::Event& event) {
    summary.add(event);
    if (!event.has_frame()) return;
    // Frames without times are never held back, so this one is in the message that was just read.
    const std::size_t bytes = files.raster().bytes();
    const auto pixels = files.frame().last((files.rows_read() - number++) * bytes).first(bytes);
    if (table) table->add(number, event.frame());
    if (outlines) outlines->add(number, event.frame(), files.raster(), pixels);
  };
  try {
    analysis.run(baseline.get(), files, hear);
  } catch (const Refused& refused) {
    throw InputError(fmt::format("{}: {}", files.header().images().names(0), refused.what()));
  }
  if (table) table->close();
  if (!options.json) Analysis::print(summary.lines());
  files.expect_all_read();
}

}  // namespace millwatch::cli
