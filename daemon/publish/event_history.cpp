#include "daemon/publish/event_history.hpp"

#include <algorithm>

#include "pipeline/core/event_log.hpp"

namespace millwatch {

void EventHistory::add(const v1::Event& event) {
  const auto size_of = [](const Entry& entry) { return sizeof entry + entry.bytes.size(); };
  Topic& topic = topics_[topic_of(event)];
  Budget& budget = event.has_trend() ? trends_ : others_;
  topic.push_back({++added_, event.sequence(), event.SerializeAsString()});
  budget.owners.push_back(&topic);
  budget.bytes += size_of(topic.back());
  while (budget.bytes > budget_bytes_) {
    budget.bytes -= size_of(budget.owners.front()->front());
    budget.owners.front()->pop_front();
    budget.owners.pop_front();
  }
}

v1::History EventHistory::after(const v1::HistoryRequest& request, int most_events) const {
  std::vector<const Entry*> wanted;
  for (const auto& [name, topic] : topics_) {
    const auto seen = request.after().find(name);
    auto entry =
        std::ranges::upper_bound(topic, seen == request.after().end() ? 0 : seen->second, {}, &Entry::sequence);
    for (int taken = 0; entry != topic.end() && taken <= most_events; ++taken) wanted.push_back(&*entry++);
  }
  v1::History history;
  history.set_more(std::ssize(wanted) > most_events);
  const auto end = history.more() ? wanted.begin() + most_events : wanted.end();
  std::ranges::partial_sort(wanted, end, {}, &Entry::order);
  for (auto entry = wanted.begin(); entry != end; ++entry) history.add_events()->ParseFromString((*entry)->bytes);
  return history;
}

}  // namespace millwatch
