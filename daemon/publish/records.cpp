#include "daemon/publish/records.hpp"

#include <algorithm>

namespace millwatch {
namespace {

constexpr int kEventsPerPage = 10000;
constexpr int kLeastPerTopic = 64;

}  // namespace

v1::History Records::history(const v1::HistoryRequest& request) const {
  const Cursor newest = latest();
  std::vector<Stretch> lags;
  for (const auto& [topic, sequence] : newest) {
    const std::uint64_t seen = request.after().contains(topic) ? request.after().at(topic) : 0;
    const auto fits = [&](const std::string& prefix) { return topic.starts_with(prefix); };
    if (seen < sequence && (request.prefixes().empty() || std::ranges::any_of(request.prefixes(), fits)))
      lags.push_back({topic, seen});
  }
  for (Stretch& lag : lags) lag.most = std::max(kLeastPerTopic, kEventsPerPage / static_cast<int>(lags.size()));
  std::vector<store::StoredEvent> events = stored_in(lags);
  std::erase_if(events,
                [&](const auto& stored) { return stored.event.sequence() > newest.at(topic_of(stored.event)); });

  // The page ends where the first topic's share runs out, so that the topics stay in step.
  std::map<std::string, const store::StoredEvent*> lasts;
  for (const store::StoredEvent& stored : events) lasts[topic_of(stored.event)] = &stored;
  TimePoint end = TimePoint::max();
  for (const auto& [topic, last] : lasts) {
    if (last->event.sequence() < newest.at(topic)) end = std::min(end, last->recorded);
  }
  std::ranges::sort(events, {}, &store::StoredEvent::recorded);
  v1::History history;
  history.set_more(end != TimePoint::max());
  for (store::StoredEvent& stored : events) {
    if (stored.recorded <= end) *history.add_events() = std::move(stored.event);
  }
  for (const std::string& trouble : troubles()) history.add_troubles(trouble);
  return history;
}

}  // namespace millwatch
