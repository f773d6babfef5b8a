#pragma once

#include <functional>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/report.hpp"
#include "daemon/runtime/engine.hpp"

namespace millwatch::cli {

/// What `analyze` does alike for every kind of stream.
class Analysis {
 public:
  using Listener = std::function<void(const v1::Event&)>;

  /// Throws InputError.
  explicit Analysis(const AnalyzeOptions& options);

  /// To standard output, unless that is for JSON.
  void remark(const std::string& text);
  static void print(const std::vector<std::string>& summary);
  /// Comes after the last change of the settings.
  void prepare();
  /// Learns from the baseline, if there is one, and runs the files through the stream, which it then returns.
  Stream& run(FileFeed* baseline, FileFeed& feed, const Listener& hear);
  /// If one is asked for, and the run is through.
  void write_report();

  const AnalyzeOptions& options;
  StreamConfig stream;
  std::vector<std::filesystem::path> files;

 private:
  std::string device_ = "auto";
  std::unique_ptr<Backend> backend_;
  std::optional<Engine> engine_;
  std::optional<Report> report_;
  bool judged_ = false;
};

void analyze_sensors(Analysis& analysis);
void analyze_images(Analysis& analysis);
void analyze_acoustic(Analysis& analysis);
void analyze_meters(Analysis& analysis);

}  // namespace millwatch::cli
