#include "daemon/cli/alarm_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr std::size_t kMostListed = 8;

}  // namespace

void AlarmList::add(const v1::Event& event) {
  const v1::Alarm& alarm = event.alarm();
  if (alarm.transition() == v1::Alarm::RAISED) {
    ++count_;
    open_[alarm.id()] = event.sequence();
    episodes_[event.sequence()] = {event};
    if (!all_ && episodes_.size() > kMostListed) drop_least_telling();
    return;
  }
  const auto episode = episodes_.find(open_[alarm.id()]);
  if (!alarm.active()) open_.erase(alarm.id());
  if (episode == episodes_.end()) return;
  if (alarm.active()) {
    episode->second.change = event;
  } else {
    episode->second.cleared = time_of(event.time());
  }
}

/// The briefest that has cleared, or else the newest. The first alarm stays, since it is often the cause of the rest.
void AlarmList::drop_least_telling() {
  const auto least = std::ranges::min_element(std::next(episodes_.begin()), episodes_.end(), {}, [](const auto& entry) {
    const Episode& episode = entry.second;
    const Duration length = episode.cleared ? *episode.cleared - time_of(episode.raised.time()) : Duration::max();
    return std::tuple(episode.raised.alarm().kind() == v1::Alarm::BASELINE_OUTGROWN, length, ~entry.first);
  });
  ++unlisted_[v1::Alarm::Kind_Name(least->second.raised.alarm().kind())];
  episodes_.erase(least);
}

std::vector<std::string> AlarmList::lines(bool name_states) const {
  std::vector<std::string> lines;
  for (const auto& [sequence, episode] : episodes_) {
    const auto& [raised, change, cleared] = episode;
    const v1::Alarm& alarm = raised.alarm();
    const bool name_state = name_states && !alarm.subject().empty();
    lines.push_back(fmt::format("  {}  {}{}, {}", format_time(time_of(raised.time())),
                                v1::Alarm::Kind_Name(alarm.kind()), name_state ? " in " + alarm.subject() : "",
                                cleared ? "cleared " + format_time(*cleared) : "still active at the end"));
    lines.push_back("    " + alarm.message());
    if (change)
      lines.push_back(fmt::format("    {}  {}", format_time(time_of(change->time())), change->alarm().message()));
  }
  std::vector<std::string> unlisted;
  unlisted.reserve(unlisted_.size());
  for (const auto& [kind, count] : unlisted_) unlisted.push_back(fmt::format("{} {}", count, kind));
  if (!unlisted.empty()) lines.push_back(fmt::format("  Not listed: {}. --all shows each.", list_some(unlisted, 8)));
  return lines;
}

}  // namespace millwatch::cli
