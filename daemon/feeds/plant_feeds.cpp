#include "daemon/feeds/plant_feeds.hpp"

#include "daemon/config/feeds.hpp"
#include "daemon/feeds/influx/inlet.hpp"
#include "daemon/feeds/mqtt/feed.hpp"

namespace millwatch {
namespace {

bool bears_on_feeds(const std::string& key) {
  return key.starts_with("mqtt.") || key.starts_with("influx.") || key == kKind.key || key == "interval" ||
         std::ranges::count(file_schema(), key, &Setting::key) > 0;
}

}  // namespace

void PlantFeeds::serve(const std::vector<std::shared_ptr<StreamWorker>>& workers) {
  log_.expect("", influx::kFeedName);
  std::map<std::string, Feeds> next;
  for (const auto& worker : workers) {
    StreamConfig config = worker->config();
    if (const auto old = streams_.find(config.name); old != streams_.end()) {
      if (std::ranges::none_of(config.differences(old->second.config), bears_on_feeds)) {
        next.insert(*old);
        continue;
      }
      old->second.mqtt.reset();  // first, as the new one may have its client id
    }
    Feeds& feeds = next.emplace(worker->name(), Feeds{std::move(config)}).first->second;
    if (feeds.config.takes_readings()) feeds.inlet = std::make_shared<influx::Inlet>(worker, log_);
    if (feeds.config.settings.has(kBroker)) feeds.mqtt = std::make_shared<mqtt::Feed>(worker, publisher_, log_);
  }
  const std::lock_guard lock(mutex_);
  std::swap(streams_, next);
}

std::shared_ptr<influx::Inlet> PlantFeeds::inlet_of(const std::string& stream) const {
  const std::lock_guard lock(mutex_);
  return streams_.contains(stream) ? streams_.at(stream).inlet : nullptr;
}

}  // namespace millwatch
