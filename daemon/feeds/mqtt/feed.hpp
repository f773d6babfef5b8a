#pragma once

#include "daemon/feeds/mqtt/alarm_outlet.hpp"
#include "daemon/feeds/mqtt/sparkplug.hpp"
#include "daemon/feeds/mqtt/text_payloads.hpp"
#include "daemon/runtime/stream_worker.hpp"

namespace millwatch::mqtt {

/// A stream's link to its broker, on a thread of its own. It connects again for as long as it takes.
class Feed {
 public:
  /// The last two must outlive it.
  Feed(std::shared_ptr<StreamWorker> worker, const Publisher& publisher, FeedLog& log);

 private:
  void resume_losses(const Publisher& publisher);
  void run(const std::stop_token& stop);
  void converse(const std::stop_token& stop);
  void hear(const Publication& publication);
  void hear_status(const Publication& publication);
  /// False if the stream's queue has no room for all.
  bool hand_over();

  std::shared_ptr<StreamWorker> worker_;
  const StreamConfig config_;
  FeedLog& log_;
  std::vector<std::string> filters_;
  Harvest harvest_;
  TextPayloads text_;
  SparkplugHost sparkplug_;
  std::optional<AlarmOutlet> alarms_;
  /// By `mqtt.status_topic`.
  bool online_ = true;
  std::jthread thread_;
};

}  // namespace millwatch::mqtt
