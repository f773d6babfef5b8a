#include "daemon/web/alarm_history.hpp"

#include <date/date.h>
#include <fmt/format.h>

#include <ranges>

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/stream.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::web {
namespace {

using v1::Alarm;

constexpr int kLargestChunk = 512;
constexpr Duration kLongestSearch = std::chrono::milliseconds{400};

const v1::Action& action_of(const v1::Event& event) {
  return event.has_alarm() ? event.alarm().action() : event.action();
}

/// In the form that spreadsheets take for a time.
std::string csv_time(bool known, const google::protobuf::Timestamp& time) {
  return known ? date::format("%F %T", std::chrono::floor<std::chrono::seconds>(time_of(time))) : "";
}

}  // namespace

bool AlarmFilter::takes(const v1::Event& event) const {
  const Alarm& alarm = event.alarm();
  const v1::Action& action = action_of(event);
  if ((!stream.empty() && event.stream() != stream) || alarm.priority() < least ||
      (!id.empty() && alarm.id() != id && alarm.incident() != id && action.target() != id) ||
      (!states.empty() && std::ranges::count(states, alarm.state()) == 0)) {
    return false;
  }
  if (text.empty()) return true;
  const auto holds = [&](const std::string& field) { return lower_case(field).find(text) != std::string::npos; };
  std::string kind = event.has_alarm() ? Alarm::Kind_Name(alarm.kind()) : "";
  if (holds(kind)) return true;
  std::ranges::replace(kind, '_', ' ');
  return holds(kind) || holds(alarm.id()) || holds(alarm.message()) || holds(alarm.incident()) || holds(action.who()) ||
         holds(action.why()) || holds(action.message()) || std::ranges::any_of(alarm.causes(), holds, &v1::Cause::name);
}

HistoryWalk::HistoryWalk(const Records& records, AlarmFilter filter, TimePoint before)
    : records_(records), filter_(std::move(filter)) {
  for (const auto& [name, latest] : records.latest()) {
    if (name.starts_with("trend/") || name.starts_with("result/")) continue;
    if (!filter_.stream.empty() && stream_of(name) != filter_.stream) continue;
    Topic topic{name, before == TimePoint::max() ? latest + 1 : first_from(name, latest, before)};
    refill(topic);
    if (!topic.read.empty()) topics_.push_back(std::move(topic));
  }
}

/// The first that was recorded at this time or later.
std::uint64_t HistoryWalk::first_from(const std::string& topic, std::uint64_t latest, TimePoint time) const {
  const auto numbers = std::views::iota(std::uint64_t{1}, latest + 1);
  return 1 + (std::ranges::partition_point(numbers,
                                           [&](std::uint64_t sequence) {
                                             const auto found = records_.stored(topic, sequence - 1, 1);
                                             return !found.empty() && found[0].recorded < time;
                                           }) -
              numbers.begin());
}

void HistoryWalk::refill(Topic& topic) const {
  const std::uint64_t count = std::min<std::uint64_t>(topic.chunk, topic.next - 1);
  topic.read = records_.stored(topic.name, topic.next - 1 - count, static_cast<int>(count));
  // Where the oldest have been trimmed, later ones come in their place.
  std::erase_if(topic.read, [&](const store::StoredEvent& stored) { return stored.event.sequence() >= topic.next; });
  topic.next -= count;
  topic.chunk = std::min(2 * topic.chunk, kLargestChunk);
}

v1::AlarmPage HistoryWalk::page(int count) {
  v1::AlarmPage page;
  const Duration deadline = uptime() + kLongestSearch;
  const auto newest_of = [](const Topic& topic) { return topic.read.back().recorded; };
  std::ranges::make_heap(topics_, {}, newest_of);
  for (std::optional<TimePoint> last; !topics_.empty();) {
    // Events of two streams may have one time, and the next page would skip the second.
    if (last && newest_of(topics_.front()) != last && (page.events_size() >= count || uptime() > deadline)) {
      page.set_next(std::to_string(to_ns(*last)));
      break;
    }
    std::ranges::pop_heap(topics_, {}, newest_of);
    Topic& topic = topics_.back();
    last = newest_of(topic);
    if (filter_.takes(topic.read.back().event)) *page.add_events() = std::move(topic.read.back().event);
    topic.read.pop_back();
    if (topic.read.empty()) refill(topic);
    topic.read.empty() ? topics_.pop_back() : static_cast<void>(std::ranges::push_heap(topics_, {}, newest_of));
  }
  for (const std::string& trouble : records_.troubles()) page.add_troubles(trouble);
  return page;
}

v1::Event last_news(const Records& records, const v1::Event& event) {
  constexpr std::uint64_t kFurthest = 64 * kLargestChunk;
  if (is_news_of_alarm(event)) return event;
  for (std::uint64_t end = event.sequence() - 1; end > 0 && event.sequence() - end < kFurthest;) {
    const auto count = static_cast<int>(std::min<std::uint64_t>(end, kLargestChunk));
    const auto chunk = records.stored(topic_of(event), end -= count, count);
    for (const auto& [recorded, earlier] : std::views::reverse(chunk)) {
      if (earlier.sequence() < event.sequence() && earlier.alarm().number() == event.alarm().number() &&
          is_news_of_alarm(earlier))
        return earlier;
    }
  }
  return event;
}

std::string csv_row(const v1::Event& event) {
  const Alarm& alarm = event.alarm();
  const v1::Action& action = action_of(event);
  std::vector<std::string> causes;
  for (const v1::Cause& cause : alarm.causes()) causes.push_back(cause.name());
  const std::string states =
      event.has_alarm()
          ? fmt::format("{},{},{},{}", Alarm::Kind_Name(alarm.kind()), Alarm::Priority_Name(alarm.priority()),
                        Alarm::Transition_Name(alarm.transition()), Alarm::State_Name(alarm.state()))
          : ",,,";
  return fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{}", csv_time(true, event.time()),
                     csv_text(event.stream()), csv_text(event.has_alarm() ? alarm.id() : action.target()),
                     std::max(alarm.number(), action.number()), states, csv_time(alarm.has_raised(), alarm.raised()),
                     csv_time(alarm.has_began(), alarm.began()), csv_text(alarm.incident()), csv_text(alarm.subject()),
                     csv_text(fmt::to_string(fmt::join(causes, ", "))),
                     csv_text(event.has_alarm() ? alarm.message() : action.message()),
                     action.verb() == v1::Action::VERB_UNSPECIFIED ? "" : v1::Action::Verb_Name(action.verb()),
                     csv_text(action.who()), csv_text(action.why()));
}

}  // namespace millwatch::web
