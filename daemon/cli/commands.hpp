#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

/// The commands, apart from the parsing of their arguments. Each throws InputError for exit status 2.
namespace millwatch::cli {

void run(const std::filesystem::path& config_file, const std::string& device);
void check(const std::filesystem::path& config_file, bool all);

struct AnalyzeOptions {
  /// The kind and then the files, or only the files if there is a config.
  std::vector<std::string> arguments;
  std::string config;
  std::string stream;
  std::string baseline;
  std::vector<std::string> assignments;
  std::string device;
  bool json = false;
  bool all = false;
};
void analyze(const AnalyzeOptions& options);

struct SendOptions {
  std::string stream;
  std::vector<std::filesystem::path> files;
  std::string endpoint;
  /// 0 for as fast as the daemon takes it.
  double speed = 0;
  std::vector<std::string> assignments;
};
void send(const SendOptions& options);

struct WatchOptions {
  std::string endpoint;
  std::optional<std::string> since;
  bool json = false;
  bool trends = false;
  bool once = false;
};
void watch(const WatchOptions& options);

struct DemoOptions {
  std::string fault = "drift";
  std::uint64_t seed = 1;
  int tags = 40;
  int days = 28;
  bool rough = false;
  double speed = 86400;
  std::string device = "auto";
  std::string export_file;
};
void run_demo(const DemoOptions& options);

}  // namespace millwatch::cli
