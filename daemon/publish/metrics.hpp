#pragma once

#include "daemon/feeds/feed_log.hpp"
#include "daemon/publish/publisher.hpp"
#include "daemon/runtime/stream_status.hpp"

namespace millwatch {

struct Snapshot {
  std::string device;
  std::string device_description;
  std::vector<CardUse> cards;
  std::vector<StreamStatus> streams;
  /// Messages that named no known stream.
  MessageCounts strays;
  AlarmCounts alarms;
  LastTrends trends;
  TimePoint time;
  /// By URL: why the last push failed, or "".
  std::map<std::string, std::string> alertmanagers;
  bool reload_refused = false;
  FeedCounts feed_problems;
  std::vector<std::string> feed_troubles;
};

/// In Prometheus' text format (docs/metrics.md). No label comes from arriving data.
std::string render_metrics(const Snapshot& snapshot);

}  // namespace millwatch
