#pragma once

#include "daemon/feeds/feed_log.hpp"
#include "daemon/runtime/stream_worker.hpp"

namespace millwatch {
namespace influx {
class Inlet;
}
namespace mqtt {
class Feed;
}

/// The streams' feeds by other protocols than ZeroMQ.
class PlantFeeds {
 public:
  /// It must outlive this.
  explicit PlantFeeds(const Publisher& publisher) : publisher_(publisher) {}

  /// These streams from now on. A feed goes on undisturbed unless its settings have changed. For one caller.
  void serve(const std::vector<std::shared_ptr<StreamWorker>>& workers);
  /// Null if the stream is not served, or takes no readings.
  std::shared_ptr<influx::Inlet> inlet_of(const std::string& stream) const;
  FeedLog& log() { return log_; }
  const FeedLog& log() const { return log_; }

 private:
  struct Feeds {
    StreamConfig config;
    std::shared_ptr<influx::Inlet> inlet;
    std::shared_ptr<mqtt::Feed> mqtt;
  };

  const Publisher& publisher_;
  FeedLog log_;
  mutable std::mutex mutex_;
  std::map<std::string, Feeds> streams_;
};

}  // namespace millwatch
