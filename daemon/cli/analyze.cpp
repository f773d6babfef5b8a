#include <spdlog/spdlog.h>

#include "daemon/cli/analysis.hpp"
#include "daemon/cli/file_settings.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/devices.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {

Analysis::Analysis(const AnalyzeOptions& options)
    : options(options), stream("", stream_kinds()[0]), files(options.arguments.begin(), options.arguments.end()) {
  if (options.config.empty()) {
    const std::string usage = "usage: millwatch analyze KIND FILE...";
    const StreamKind& kind = find_kind(options.arguments[0], usage);
    if (files.size() < 2) throw InputError(usage + ": name a file");
    stream = {std::string(kind.name), kind};
    files.erase(files.begin());
  } else {
    const Config config = load_config(options.config);
    stream = config.chosen_stream(options.stream);
    device_ = config.settings.text(kDevice);
  }
  if (!options.device.empty()) device_ = options.device;
  for (const std::string& assignment : options.assignments) stream.assign(assignment);
  if (!options.baseline.empty()) stream.settings.set(kBaselineFile, {options.baseline}, "--baseline");
  if (!options.report.empty()) report_.emplace(options.report);
}

void Analysis::remark(const std::string& text) {
  options.json ? spdlog::info("{}", text) : print_wrapped(text);
  if (report_) report_->remark(text);
}

void Analysis::print(const std::vector<std::string>& summary) {
  for (const std::string& line : summary) print_wrapped(line);
}

void Analysis::prepare() {
  stream.check();
  backend_ = choose_backend(device_);
}

Stream& Analysis::run(FileFeed* baseline, FileFeed& feed, const Listener& hear) {
  remark(fmt::format("Settings: {} (change them with --set).", describe_settings(stream)));
  Engine& engine = engine_.emplace(stream, *backend_, nullptr, report_ ? Recall::kReport : Recall::kNone);
  Stream& live = engine.stream();
  const auto take_events = [&] {
    for (const v1::Event& event : live.take_events()) {
      if (options.json) print_line(to_json(event));
      if (report_) report_->hear(event);
      hear(event);
    }
    if (report_) report_->follow(live);
  };
  for (const std::string& note : engine.load_calibration()) remark("Calibration file: " + note);
  if (baseline != nullptr) {
    for (const std::string& note : engine.learn_from(*baseline)) remark("Baseline file: " + note);
    take_events();
  }
  for (ProgressBar bar(!options.json); feed.next(); bar.show(feed.share_read())) {
    try {
      live.push({feed.header(), feed.frame()});
    } catch (const Refused& refused) {
      if (!feed.pass_over(refused.what())) throw;
    }
    take_events();
  }
  live.pipeline().finish();
  take_events();

  for (const std::string& note : feed.notes()) remark(note);
  for (const Reason reason : {Reason::kLate, Reason::kFuture, Reason::kExpired}) {
    if (const auto rows = live.rows().dropped_for(reason); rows > 0) remark(dropped_rows_text(reason, rows) + ".");
  }
  if (const auto rows = live.rows().waiting(); rows > 0 && !stream.is_meters())
    remark(fmt::format("Left out {} at the end, long after all others.", count_of(rows, "row")));
  if (const std::string why = live.pipeline().shortfall(); !why.empty()) {
    feed.expect_all_read();
    throw InputError("nothing was judged: " + why);
  }
  judged_ = true;
  return live;
}

void Analysis::write_report() {
  if (!report_ || !std::exchange(judged_, false)) return;
  report_->write(engine_->stream(), files);
  remark(fmt::format("Wrote the report to {}.", options.report));
}

void analyze(const AnalyzeOptions& options) {
  Analysis analysis(options);
  const BurstFiles& tables = options.bursts;
  if (!analysis.stream.is_acoustic() && !(tables.hits + tables.bursts + tables.clusters).empty())
    throw InputError("--hits, --bursts and --clusters are for acoustic streams");
  if (!analysis.stream.is_camera() && !(options.particles + options.outlines).empty())
    throw InputError("--outlines and --particles are for images");
  if (const auto& [folder, hours, days] = options.meters;
      !analysis.stream.is_meters() && !(folder + hours + days).empty())
    throw InputError("--export, --hours and --days are for meters");
  const StreamConfig& stream = analysis.stream;
  const auto of_kind = stream.is_meters()     ? analyze_meters
                       : stream.is_acoustic() ? analyze_acoustic
                       : stream.is_camera()   ? analyze_images
                                              : analyze_sensors;
  try {
    of_kind(analysis);
  } catch (const InputError&) {
    analysis.write_report();  // one unreadable file among many must not cost the rest theirs
    throw;
  }
  analysis.write_report();
}

}  // namespace millwatch::cli
