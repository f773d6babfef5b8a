#include "pipeline/alarms/link_watch.hpp"

#include <fmt/core.h>

#include "pipeline/alarms/silence_watch.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr Duration kLapse = std::chrono::minutes{5};
constexpr std::size_t kMostLost = 4096;
constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLongestTrouble = 500;

std::string key_of(const std::string& name) { return "link/" + name; }

}  // namespace

void LinkWatch::hear(const Message& message) {
  const v1::Link& link = message.header.link();
  const std::string& name = link.name();
  require(message.arrival && !name.empty() && is_printable(name, kLongestName), Reason::kMalformed,
          "a link needs a name of up to {} bytes, without control characters", kLongestName);
  const TimePoint now = *message.arrival;
  if (link.trouble().empty()) {
    const auto loss = lost_.extract(name);
    if (!loss) return;
    const auto gap = std::chrono::ceil<std::chrono::seconds>(std::max(now - loss.mapped().since, Duration{1}));
    return board_.clear(now, key_of(name), fmt::format("{} is back after {}", name, format_duration(gap)));
  }
  require(lost_.size() < kMostLost || lost_.contains(name), Reason::kOversized, "over {} links are lost", kMostLost);
  const auto [loss, is_new] = lost_.try_emplace(name, Loss{.since = now});
  loss->second.confirmed = now;
  if (!is_new) return;
  board_.raise(now, key_of(name),
               {.kind = v1::Alarm::LINK_LOST,
                .subject = name,
                .message = fmt::format("No data comes from {}: {}", name, printable(link.trouble(), kLongestTrouble)),
                .incident = feed_incident(message.header.source())});
}

bool LinkWatch::tick(const Tick& now) {
  return 0 < std::erase_if(lost_, [&](const auto& entry) {
           if (now.wall - entry.second.confirmed < kLapse) return false;
           board_.clear(now.wall, key_of(entry.first), "Its feed no longer reports on " + entry.first);
           return true;
         });
}

void LinkWatch::restart(const Tick& now) {
  std::erase_if(lost_, [&](const auto& entry) { return !board_.active(key_of(entry.first)); });
  for (auto& [name, loss] : lost_) loss.confirmed = now.wall;
}

}  // namespace millwatch
