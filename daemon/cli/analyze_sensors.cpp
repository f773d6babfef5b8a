#include <fmt/core.h>

#include "daemon/cli/analysis.hpp"
#include "daemon/cli/file_settings.hpp"
#include "daemon/cli/summary.hpp"
#include "daemon/feeds/sensor_files.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {

void analyze_sensors(Analysis& analysis) {
  const AnalyzeOptions& options = analysis.options;
  Settings& settings = analysis.stream.settings;
  SensorFiles files(analysis.files, settings);
  const files::TableSurvey& table = files.survey();
  const auto baseline = open_baseline(analysis.stream);
  if (options.config.empty()) {
    const files::TableSurvey& learned_from = baseline ? dynamic_cast<SensorFiles&>(*baseline).survey() : table;
    check_tag_names(learned_from, settings);
    fit_settings_to(learned_from, settings);
  }
  analysis.prepare();
  analysis.remark(fmt::format("Reading {} of {}, {} to {}.", count_of(table.rows, "line"),
                              count_of(table.tags.size(), "tag"), format_time(table.first), format_time(table.last)));

  Summary summary(options.all && !options.json);
  analysis.run(baseline.get(), files, [&](const v1::Event& event) { summary.add(event); });
  for (const std::string& note : summary.unjudged(table, sensors::SensorConfig(settings))) analysis.remark(note);
  if (!options.json) Analysis::print(summary.lines());
}

}  // namespace millwatch::cli
