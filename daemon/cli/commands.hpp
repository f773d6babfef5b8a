#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/publish/control_client.hpp"
#include "pipeline/core/errors.hpp"

/// The commands, apart from the parsing of their arguments. Each throws InputError for exit status 2.
namespace millwatch::cli {

/// How to reach a daemon.
struct Remote {
  std::string endpoint;
  std::string key_file;
  std::string server_key_file;

  ClientKeys keys() const {
    if (key_file.empty() != server_key_file.empty()) throw InputError("give both --key and --server-key, or neither");
    return key_file.empty() ? ClientKeys{} : ClientKeys{read_secret_key(key_file), read_public_key(server_key_file)};
  }
  ControlClient control() const { return ControlClient(endpoint, keys()); }
};

void run(const std::filesystem::path& config_file, const std::string& device, const std::vector<std::string>& discard);
void check(const std::filesystem::path& config_file, bool all);

/// The CSV files to write an acoustic stream's results to. Each may be "".
struct BurstFiles {
  std::string hits;
  std::string bursts;
  std::string clusters;
};

/// Where to write the results of meters. Each may be "".
struct MeterOutputs {
  std::string folder;
  std::string hours;
  std::string days;
};

struct AnalyzeOptions {
  /// The kind and then the files, or only the files if there is a config.
  std::vector<std::string> arguments;
  std::string config;
  std::string stream;
  std::string baseline;
  std::vector<std::string> assignments;
  std::string device;
  /// Where to write a camera's frames with their outlines, and their particles.
  std::string outlines;
  std::string particles;
  BurstFiles bursts;
  MeterOutputs meters;
  /// The HTML file to write.
  std::string report;
  bool json = false;
  bool all = false;
};
void analyze(const AnalyzeOptions& options);

struct SelectOptions {
  /// The healthy file, and then the faulty ones.
  std::vector<std::string> files;
  std::string config;
  std::string stream;
  /// By the key of the setting that each stands for.
  std::map<std::string, std::string> flags;
  std::vector<std::string> assignments;
  std::string device;
  bool json = false;
};
void select(const SelectOptions& options);

struct SendOptions {
  std::string stream;
  std::vector<std::filesystem::path> files;
  Remote remote;
  std::string patience;
  /// 0 for as fast as the daemon takes it.
  double speed = 0;
  std::vector<std::string> assignments;
};
void send(const SendOptions& options);

struct WatchOptions {
  Remote remote;
  std::optional<std::string> since;
  BurstFiles bursts;
  bool json = false;
  bool trends = false;
  bool shadow = false;
  bool once = false;
};
void watch(const WatchOptions& options);

/// Of the commands with which people act on a running daemon. Each uses the fields that it has flags for.
struct OperatorOptions {
  Remote remote;
  std::string who;
  std::string why;
  std::string stream;
  /// Alarms and incidents, or the streams to discard.
  std::vector<std::string> targets;
  /// The one alarm, state, tag or meter.
  std::string target;
  std::string verdict;
  bool all = false;
  bool json = false;
  bool yes = false;
  /// A duration, and a time.
  std::string span;
  std::string until;
  std::uint64_t number = 0;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> assignments;
  MeterOutputs meters;

  v1::Command command(const std::string& to_stream, v1::Action::Verb verb, const std::string& target = "") const;
};
void list_alarms(const OperatorOptions& options);
void alarm_history(const OperatorOptions& options);
void handle_alarms(const OperatorOptions& options, v1::Action::Verb verb);
void mark_alarm(const OperatorOptions& options);
void report_alarms(const OperatorOptions& options);

void show_meter(const OperatorOptions& options);
void list_meters(const OperatorOptions& options);
void export_meters(const OperatorOptions& options);

void show_baseline(const OperatorOptions& options);
void relearn(const OperatorOptions& options);
void accept_state(const OperatorOptions& options);
/// CANCEL_RELEARN, REZERO or ROLLBACK.
void change_model(const OperatorOptions& options, v1::Action::Verb verb);
void reload(const OperatorOptions& options);

/// The one that is named, or all of them for "". Throws InputError.
std::vector<std::string> streams_named(const v1::Status& status, const std::string& name);
/// Of a flag. Throws InputError unless it is longer than 0.
Duration duration_of(std::string_view flag, const std::string& text);

struct DemoOptions {
  /// "separator", "crystalliser", "vessel" or "campus", or "" for all.
  std::string only;
  std::string fault = "drift";
  std::uint64_t seed = 1;
  int tags = 40;
  int days = 28;
  bool rough = false;
  int frames = 900;
  double speed = 86400;
  std::string device = "auto";
  std::string write_to;
  /// Of the console. 0 is any free one.
  int port = 0;
  /// How long the plant runs on after its story.
  std::string stay;
};
void run_demo(const DemoOptions& options);

}  // namespace millwatch::cli
