#pragma once

#include <map>
#include <thread>

#include "tests/load/feed.hpp"
#include "tests/load/load.hpp"
#include "tests/support/program.hpp"

namespace millwatch::load {

/// One measurement of a daemon, from its making to report(), with a console that subscribes to everything.
class Trial {
 public:
  Trial(test::LiveDaemon& daemon, const Options& options);

  /// Prints what the daemon has taken of the machine, and how long the feeds' events took: raised alarms, other news
  /// of alarms and the rest, and by the streams' names up to any "-". Throws if anything was dropped.
  void report(std::span<Feed* const> feeds);
  /// These come after report().
  void expect_all_used(const Feed& feed) const;
  std::int64_t count(const std::function<bool(const v1::Event&)>& is_it) const;

 private:
  /// By series.
  using Metrics = std::map<std::string, double>;

  Metrics scrape() const;
  double processor_seconds() const;
  void listen(const std::stop_token& stop);
  void report_latency(std::span<Feed* const> feeds) const;

  test::LiveDaemon& daemon_;
  bool stages_;
  zmq::context_t context_;
  zmq::socket_t socket_;
  std::vector<std::pair<Duration, zmq::message_t>> heard_;
  Metrics before_;
  Metrics after_;
  double processor_before_;
  Duration start_;
  std::jthread listener_;
};

}  // namespace millwatch::load
