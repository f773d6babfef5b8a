#include <malloc.h>
#include <spdlog/spdlog.h>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/file_settings.hpp"
#include "daemon/cli/summary.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/feeds/sensor_files.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/devices.hpp"
#include "daemon/runtime/engine.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

struct Job {
  StreamConfig stream;
  std::vector<std::filesystem::path> files;
  std::string device;
};

Job job_from_config(const AnalyzeOptions& options) {
  const Config config = load_config(options.config);
  if (options.stream.empty() && config.streams.size() > 1) {
    throw InputError(fmt::format("{} has several streams; choose one with --stream", options.config));
  }
  return {options.stream.empty() ? config.streams[0] : config.stream(options.stream),
          {options.arguments.begin(), options.arguments.end()},
          config.settings.text(kDevice)};
}

Job job_from_kind(const AnalyzeOptions& options) {
  const std::string usage = "usage: millwatch analyze KIND FILE...";
  const StreamKind& kind = find_kind(options.arguments[0], usage);
  if (options.arguments.size() < 2) throw InputError(usage + ": name a file");
  return {{std::string(kind.name), kind}, {options.arguments.begin() + 1, options.arguments.end()}, "auto"};
}

Job plan(const AnalyzeOptions& options) {
  Job job = options.config.empty() ? job_from_kind(options) : job_from_config(options);
  if (!options.device.empty()) job.device = options.device;
  for (const std::string& assignment : options.assignments) job.stream.assign(assignment);
  if (!options.baseline.empty()) job.stream.settings.set(kBaselineFile, {options.baseline}, "--baseline");
  return job;
}

std::vector<std::string> notes_on(const RowCounts& rows) {
  std::vector<std::string> notes;
  for (const Reason reason : {Reason::kLate, Reason::kFuture}) {
    if (rows.dropped_for(reason) > 0) notes.push_back(dropped_rows_text(reason, rows.dropped_for(reason)) + ".");
  }
  if (rows.waiting() > 0) {
    notes.push_back(fmt::format("Left out {} at the end, long after all others.", count_of(rows.waiting(), "row")));
  }
  return notes;
}

/// Events go out as JSON at once, or into the summary.
class Output {
 public:
  explicit Output(const AnalyzeOptions& options) : json_(options.json), summary_(options.all && !options.json) {}

  void remark(const std::string& text) const { json_ ? spdlog::info("{}", text) : print_wrapped(text); }

  void take(Stream& stream) {
    for (const v1::Event& event : stream.take_events()) {
      if (json_) print_line(to_json(event));
      summary_.add(event);
    }
  }

  void close(const files::TableSurvey& table, const Settings& settings) const {
    for (const std::string& note : summary_.unjudged(table, sensors::SensorConfig(settings))) remark(note);
    if (json_) return;
    for (const std::string& line : summary_.lines()) print_wrapped(line);
  }

 private:
  bool json_;
  Summary summary_;
};

}  // namespace

void analyze(const AnalyzeOptions& options) {
  // Fitting makes many large tables in turn. Reusing their memory saves a tenth of the time on wide plants.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  Job job = plan(options);
  Settings& settings = job.stream.settings;
  SensorFiles files(job.files, settings);
  const files::TableSurvey& table = files.survey();
  const auto baseline = settings.has(kBaselineFile) ? open_baseline(settings) : nullptr;
  if (options.config.empty()) {
    const files::TableSurvey& learned_from = baseline ? baseline->survey() : table;
    check_tag_names(learned_from, settings);
    fit_settings_to(learned_from, settings);
  }
  job.stream.check();
  const auto backend = choose_backend(job.device);

  Output output(options);
  output.remark(fmt::format("Reading {} of {}, {} to {}.", count_of(table.rows, "line"),
                            count_of(table.tags.size(), "tag"), format_time(table.first), format_time(table.last)));
  output.remark(fmt::format("Settings: {} (change them with --set).", describe_times(settings)));
  Engine engine(job.stream, *backend);
  Stream& stream = engine.stream();
  if (baseline) {
    for (const std::string& note : engine.learn_from(*baseline)) output.remark("Baseline file: " + note);
    output.take(stream);
  }
  for (ProgressBar bar(!options.json); files.next(); bar.show(files.share_read())) {
    stream.push({files.header(), files.frame()});
    output.take(stream);
  }
  stream.pipeline().flush();
  output.take(stream);

  for (const auto& notes : {files.notes(), notes_on(stream.rows())}) {
    for (const std::string& note : notes) output.remark(note);
  }
  if (const std::string why = stream.pipeline().shortfall(); !why.empty())
    throw InputError("nothing was judged: " + why);
  output.close(table, settings);
}

}  // namespace millwatch::cli
