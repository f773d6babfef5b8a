#pragma once

#include <functional>

#include "daemon/cli/commands.hpp"
#include "daemon/runtime/engine.hpp"

namespace millwatch::cli {

/// What `analyze` does alike for every kind of stream.
class Analysis {
 public:
  using Listener = std::function<void(const v1::Event&)>;

  /// Throws InputError.
  explicit Analysis(const AnalyzeOptions& options);

  /// To standard output, unless that is for JSON.
  void remark(const std::string& text) const;
  /// Comes after the last change of the settings.
  void prepare();
  /// Learns from the baseline, if there is one, and runs the files through the stream, which it then returns.
  Stream& run(FileFeed* baseline, FileFeed& feed, const Listener& hear);

  const AnalyzeOptions& options;
  StreamConfig stream;
  std::vector<std::filesystem::path> files;

 private:
  std::string device_ = "auto";
  std::unique_ptr<Backend> backend_;
  std::optional<Engine> engine_;
};

void analyze_sensors(Analysis& analysis);
void analyze_images(Analysis& analysis);
void analyze_acoustic(Analysis& analysis);
void analyze_meters(Analysis& analysis);

}  // namespace millwatch::cli
