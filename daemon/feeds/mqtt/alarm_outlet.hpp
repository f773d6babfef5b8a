#pragma once

#include "daemon/feeds/mqtt/connection.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/publish/publisher.hpp"

namespace millwatch::mqtt {

/// Publishes a stream's current alarms, and then each of its alarm events, at least once and in order. Those that
/// come while the broker is away wait in the store.
class AlarmOutlet {
 public:
  /// The publisher must outlive it.
  AlarmOutlet(const std::string& stream, std::string topic, const Publisher& publisher)
      : source_("alarm/" + stream),
        topic_(std::move(topic)),
        publisher_(publisher),
        taken_(publisher.latest_of(source_)) {
    for (v1::Event& event : publisher.alarms()) {
      if (topic_of(event) == source_ && event.sequence() <= taken_) batch_.push_back(std::move(event));
    }
    std::ranges::sort(batch_, {}, &v1::Event::sequence);
  }

  void reconnect() { sent_ = false; }

  void work(Connection& connection) {
    if (sent_ && !connection.is_settled()) return;
    if (sent_) refill();
    sent_ = false;
    for (const v1::Event& event : batch_) connection.publish(topic_, to_json(event), true);
    sent_ = true;
  }

 private:
  static constexpr std::uint64_t kBatch = 256;

  void refill() {
    batch_.clear();
    const std::uint64_t latest = publisher_.latest_of(source_);
    if (latest <= taken_) return;
    for (store::StoredEvent& stored : publisher_.stored(source_, taken_, kBatch)) {
      if (stored.event.sequence() <= latest) taken_ = batch_.emplace_back(std::move(stored.event)).sequence();
    }
  }

  std::string source_;
  std::string topic_;
  const Publisher& publisher_;
  std::uint64_t taken_;
  std::vector<v1::Event> batch_;
  bool sent_ = false;
};

}  // namespace millwatch::mqtt
