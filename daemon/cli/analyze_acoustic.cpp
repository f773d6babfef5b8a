#include <fmt/core.h>

#include "daemon/cli/analysis.hpp"
#include "daemon/cli/burst_summary.hpp"
#include "daemon/cli/burst_tables.hpp"
#include "daemon/feeds/recording_files.hpp"
#include "pipeline/acoustic/acoustic_settings.hpp"

namespace millwatch::cli {
namespace {

void keep_the_sensor_table(const BurstFiles& tables, const Settings& settings) {
  for (const std::string& file : {tables.hits, tables.bursts, tables.clusters}) {
    std::error_code unused;
    if (std::filesystem::equivalent(file, settings.text(acoustic::kSensors), unused))
      throw InputError(fmt::format("{} is the sensor table; name another file to write", file));
  }
}

}  // namespace

void analyze_acoustic(Analysis& analysis) {
  const AnalyzeOptions& options = analysis.options;
  Settings& settings = analysis.stream.settings;
  const auto turn_on = [&](const Setting& setting) { settings.set(setting, {"true"}, "analyze"); };
  if (options.config.empty() && !settings.has(acoustic::kRecords) &&
      RecordingFiles::are_records(analysis.files, settings))
    turn_on(acoustic::kRecords);
  // The stream's events are all that the summary and the tables are made from.
  if (!options.bursts.hits.empty() || !options.json) turn_on(acoustic::kListHits);
  if (!options.bursts.bursts.empty()) turn_on(acoustic::kListMembers);
  analysis.prepare();
  RecordingFiles files(analysis.files, settings);
  keep_the_sensor_table(options.bursts, settings);
  BurstTables tables(options.bursts);

  BurstSummary summary(settings.has(acoustic::kSensors), options.all && !options.json);
  analysis.run(nullptr, files, [&](const v1::Event& event) {
    summary.add(event);
    tables.add(event);
  });
  tables.close();
  if (!options.json) Analysis::print(summary.lines());
  files.expect_all_read();
}

}  // namespace millwatch::cli
