#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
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
  pid_t pid() const { return pid_; }
  /// "VmRSS" for its memory now, or "VmHWM" for the most so far.
  double megabytes(const std::string& field) const;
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

/// `millwatch run` with a state_dir of its own, ready for data.
class LiveDaemon {
 public:
  /// Free loopback ports, or socket files that the next run can have again.
  enum Sockets { kPorts, kFiles };

  /// The settings file without `listen` and `state_dir`.
  explicit LiveDaemon(const std::string& yaml, Sockets sockets = kPorts, std::filesystem::path state_dir = {});

  /// Writes the settings file anew, for a reload or the next start.
  void rewrite(const std::string& yaml) const;
  void launch(std::vector<std::string> flags = {});
  /// The same, and returns when it is ready.
  void start(std::vector<std::string> flags = {});
  /// Returns the exit status.
  int stop(int signal);

  Process& process() { return *process_; }
  const std::filesystem::path& state_dir() const { return state_dir_; }
  const std::filesystem::path& config() const { return config_; }
  const std::string& ingest() const { return ingest_; }
  const std::string& events_endpoint() const { return events_; }
  const std::string& control() const { return control_; }
  const std::string& http() const { return http_; }

  Finished send(const std::string& stream, const std::filesystem::path& file) const;
  /// A command of millwatch that talks to the control socket.
  Finished ask(std::vector<std::string> arguments) const;
  /// The last event of each current alarm, by id.
  std::map<std::string, v1::Alarm> alarms() const;
  /// All that `watch --since 0 --json` shows.
  std::vector<v1::Event> events() const;
  /// The status and the body.
  std::pair<int, std::string> get(const std::string& path) const;
  /// The sum of the series that start with "millwatch_" and then this.
  double metric(const std::string& start) const;

 private:
  TempDir folder_;
  std::filesystem::path config_;
  std::filesystem::path state_dir_;
  std::string listen_;
  std::optional<Process> process_;
  std::string ingest_;
  std::string events_;
  std::string control_;
  std::string http_;
};

}  // namespace millwatch::test
