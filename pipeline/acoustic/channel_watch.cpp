#include "pipeline/acoustic/channel_watch.hpp"

#include <algorithm>

namespace millwatch::acoustic {
namespace {

constexpr std::uint64_t kLeastLost = 5;
constexpr std::uint64_t kLeastMissed = 10;
/// Sensors differ in how well they hear, so one must be clearly nearer than another that heard the burst loudly.
constexpr float kLoudMargin = 10;
constexpr double kWithinEarshot = 0.75;

constexpr std::string_view kPrefix = "channel-";

std::string name_of(int channel) { return fmt::format("{}{}", kPrefix, channel); }
std::string key_of(int channel) { return fmt::format("channel/{}", channel); }

bool is_in_use(const AcousticConfig& config, int channel) {
  const auto& sensors = config.layout.sensors;
  return sensors.empty() ? std::ranges::count(config.excluded, channel) == 0 : sensors.contains(channel);
}

}  // namespace

void ChannelWatch::add(const Burst& burst) {
  const Layout& layout = config_.layout;
  const auto distance = [&](const Sensor& sensor) {
    return std::hypot(layout.search.surface.distance({burst.result.x(), burst.result.y()}, sensor.place),
                      sensor.height);
  };
  std::vector<int> hit;
  double earshot = 0;
  for (const Heard& heard : burst.channels) {
    if (!heard.hit || !layout.sensors.contains(heard.channel)) continue;
    hit.push_back(heard.channel);
    missed_.erase(heard.channel);
    if (heard.margin >= kLoudMargin) earshot = std::max(earshot, distance(layout.sensors.at(heard.channel)));
  }
  if (!burst.result.located()) return;
  for (const auto& [channel, sensor] : layout.sensors) {
    if (distance(sensor) < kWithinEarshot * earshot && std::ranges::count(hit, channel) == 0) ++missed_[channel];
  }
}

void ChannelWatch::judge(TimePoint time, const ChannelNotes& channels) {
  for (const auto& [channel, note] : channels) {
    if (retire(time, channel)) continue;  // noted before a reload
    if (!note.noise) {
      lost_[channel] += note.lost;
      if (lost_[channel] >= kLeastLost) raise(time, channel, "is flat or missing");
      continue;
    }
    lost_.erase(channel);
    results_.events.trend(time, {.name = "noise", .subject = name_of(channel), .value = *note.noise, .unit = "dB"});
    if (!missed_.contains(channel) || missed_.at(channel) < kLeastMissed)
      results_.alarms.clear(time, key_of(channel), fmt::format("Channel {} has a signal again", channel));
  }
  for (const auto& [channel, bursts] : missed_) {
    if (bursts >= kLeastMissed)
      raise(time, channel, fmt::format("has missed {} bursts in a row that sensors further away heard well", bursts));
  }
}

void ChannelWatch::raise(TimePoint time, int channel, const std::string& trouble) {
  if (results_.alarms.active(key_of(channel))) return;
  results_.alarms.raise(
      time, key_of(channel),
      {.kind = v1::Alarm::CHANNEL_LOST,
       .subject = name_of(channel),
       .message = fmt::format("Channel {} {}; check its sensor, preamplifier and cable", channel, trouble)});
}

bool ChannelWatch::watches(const std::string& channel) const {
  return is_in_use(config_, std::stoi(channel.substr(kPrefix.size())));
}

bool ChannelWatch::retire(TimePoint time, int channel) {
  if (is_in_use(config_, channel)) return false;
  results_.alarms.clear(time, key_of(channel), fmt::format("Channel {} is no longer in use", channel));
  return true;
}

void ChannelWatch::follow_settings(TimePoint time) {
  for (auto* counts : {&lost_, &missed_})
    std::erase_if(*counts, [&](const auto& entry) { return retire(time, entry.first); });
}

}  // namespace millwatch::acoustic
