#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "millwatch/v1/events.pb.h"
#include "tests/support/environment.hpp"

namespace millwatch::test {

std::string read_file(const std::filesystem::path& file);
/// Polls for up to a minute.
bool eventually(const std::function<bool()>& condition);
/// From lines of JSON.
std::vector<v1::Event> parse_events(const std::string& lines);

/// A child process, killed at the latest when this is destroyed.
class Process {
 public:
  /// The first word is found on the PATH, except "millwatch", which is the one beside the tests.
  explicit Process(std::vector<std::string> words, const std::filesystem::path& input = "/dev/null");
  ~Process();

  /// The exit status, or minus the signal that ended it.
  int wait();
  bool running();
  void signal(int number) const;
  std::string out() const { return read_file(folder_.path() / "out"); }
  std::string err() const { return read_file(folder_.path() / "err"); }

 private:
  void reap(int options);

  TempDir folder_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

struct Finished {
  int status;
  std::string out;
  std::string err;
};
Finished millwatch(std::vector<std::string> arguments);

/// `millwatch run` on free loopback ports, ready for data.
class LiveDaemon {
 public:
  /// The settings file without `listen`.
  explicit LiveDaemon(const std::string& yaml);

  Process& process() { return process_; }
  const std::filesystem::path& config() const { return config_; }
  const std::string& ingest() const { return ingest_; }
  const std::string& events_endpoint() const { return events_; }
  const std::string& control() const { return control_; }
  const std::string& http() const { return http_; }

  Finished send(const std::string& stream, const std::filesystem::path& file) const;
  /// All that `watch --since 0 --json` shows.
  std::vector<v1::Event> events() const;
  /// The status and the body.
  std::pair<int, std::string> get(const std::string& path) const;
  /// The sum of the series that start with "millwatch_" and then this.
  double metric(const std::string& start) const;

 private:
  TempDir folder_;
  std::filesystem::path config_;
  Process process_;
  std::string ingest_;
  std::string events_;
  std::string control_;
  std::string http_;
};

}  // namespace millwatch::test
