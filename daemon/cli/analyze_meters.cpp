#include <fmt/core.h>

#include "daemon/cli/analysis.hpp"
#include "daemon/cli/fleet_summary.hpp"
#include "daemon/cli/meter_tables.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/feeds/meter_files.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/meter_settings.hpp"

namespace millwatch::cli {
namespace {

void fit_settings_to(const files::MeterSurvey& survey, Settings& settings) {
  const std::string chosen = "as chosen from the file";
  if (!survey.temperature.empty()) settings.set(meters::kTemperature, {survey.temperature}, chosen);
  if (!settings.has(meters::kMaxMeters) && std::cmp_greater(survey.meters, settings.integer(meters::kMaxMeters)))
    settings.set(meters::kMaxMeters, {std::to_string(survey.meters)}, chosen);
}

void expect_temperature(const files::MeterSurvey& survey, const Settings& settings) {
  const std::string name = settings.text(meters::kTemperature);
  if (name.empty() || lower_case(name) == "none" || !survey.temperature.empty()) return;
  throw settings.error(meters::kTemperature,
                       fmt::format("temperature is '{}', which is in none of the files; add its file, or set "
                                   "temperature to the column's heading or to none",
                                   printable(name)));
}

}  // namespace

void analyze_meters(Analysis& analysis) {
  const AnalyzeOptions& options = analysis.options;
  Settings& settings = analysis.stream.settings;
  analysis.stream.check();  // before the files take long to read
  MeterFiles files(analysis.files, settings, options.config.empty());
  const files::MeterSurvey& survey = files.survey();
  expect_temperature(survey, settings);
  if (options.config.empty()) fit_settings_to(survey, settings);
  if (!options.meters.days.empty()) settings.set(meters::kListDays, {"true"}, "--days");
  analysis.prepare();
  std::vector<std::filesystem::path> inputs = analysis.files;
  if (settings.has(meters::kHolidays)) inputs.emplace_back(settings.text(meters::kHolidays));
  MeterTables tables(options.meters, inputs);
  analysis.remark(fmt::format("Reading {} of {}, {} to {}: {}.", count_of(survey.readings, "value"),
                              count_of(survey.meters, "meter"), format_time(survey.first), format_time(survey.last),
                              survey.meaning));

  FleetSummary summary(options.all && !options.json);
  Stream& stream = analysis.run(nullptr, files, [&](const v1::Event& event) {
    summary.add(event);
    tables.add(event);
  });
  v1::MeterRequest request;
  request.set_analytics(true);
  request.set_hours(!options.meters.hours.empty());
  const auto ask = [&](const v1::MeterRequest& part) { return stream.pipeline().meters(part); };
  read_fleet(request, UINT32_MAX, ask, [&](const v1::Fleet& fleet) {
    summary.add(fleet);
    for (const v1::Meter& meter : fleet.meters()) {
      tables.add(meter);
      if (!options.json) continue;
      v1::Event event;
      event.set_stream(analysis.stream.name);
      *event.mutable_time() = fleet.end();
      *event.mutable_meter() = meter;
      stream.desk().hear(std::move(event));
      for (const v1::Event& numbered : stream.take_events()) print_line(to_json(numbered));
    }
  });
  tables.close();
  for (const std::string& line : summary.remarks()) analysis.remark(line);
  if (options.json) return;
  print_line();
  Analysis::print(summary.alarm_lines());
  print_line();
  for (const std::string& line : summary.ranking()) print_line(line);
}

}  // namespace millwatch::cli
