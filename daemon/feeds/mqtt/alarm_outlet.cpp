#include "daemon/feeds/mqtt/alarm_outlet.hpp"

#include "daemon/publish/event_text.hpp"

namespace millwatch::mqtt {
namespace {

constexpr std::uint64_t kBatch = 256;

}  // namespace

AlarmOutlet::AlarmOutlet(std::string stream, std::string topic, const Publisher& publisher)
    : stream_(std::move(stream)),
      topic_(std::move(topic)),
      publisher_(publisher),
      taken_(publisher.latest_of(source_)) {
  // What the last run got through is not known, and a subscriber that missed a clearing would show the alarm for ever.
  std::map<std::string, v1::Event> lasts;
  const auto note = [&](const v1::Event& event) {
    if (topic_of(event) == source_ && event.sequence() != 0 && event.sequence() <= taken_)
      lasts[event.alarm().id()] = event;
  };
  std::ranges::for_each(publisher.stored(source_, taken_ - std::min(taken_, kBatch), kBatch), note,
                        &store::StoredEvent::event);
  std::ranges::for_each(publisher.alarms(), note);
  for (auto& [id, event] : lasts) batch_.push_back(std::move(event));
  std::ranges::sort(batch_, {}, &v1::Event::sequence);
}

void AlarmOutlet::work(Connection& connection) {
  if (sent_ && !connection.is_settled()) return;
  if (std::exchange(sent_, false)) refill();
  for (const v1::Event& event : batch_) connection.publish(topic_, to_json(event), true);
  sent_ = true;
}

void AlarmOutlet::refill() {
  batch_.clear();
  if (const std::uint64_t latest = publisher_.latest_of(source_); latest > taken_) {
    for (store::StoredEvent& stored : publisher_.stored(source_, taken_, kBatch)) {
      if (stored.event.sequence() <= latest) taken_ = batch_.emplace_back(std::move(stored.event)).sequence();
    }
  }
  const auto unstored = publisher_.unstored_of(stream_);
  if (unstored && std::exchange(unstored_at_, time_of(unstored->time())) != time_of(unstored->time()))
    batch_.push_back(*unstored);
}

}  // namespace millwatch::mqtt
