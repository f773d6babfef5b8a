#include "pipeline/acoustic/health_watch.hpp"

#include <algorithm>

namespace millwatch::acoustic {
namespace {

const std::string kFitKey = "location";
constexpr std::uint64_t kLeastLost = 5;
constexpr std::size_t kFits = 100;
constexpr int kMisfitsToRaise = 90;
constexpr int kMisfitsToClear = 70;

std::string name_of(int channel) { return fmt::format("channel-{}", channel); }

}  // namespace

void HealthWatch::add(const v1::Burst& burst) {
  if (!burst.has_residual()) return;
  misfits_.push_back(!burst.located());
  if (misfits_.size() > kFits) misfits_.pop_front();
}

void HealthWatch::judge(TimePoint time, const ChannelNotes& channels) {
  for (const auto& [channel, note] : channels) {
    const std::string name = name_of(channel);
    if (note.noise) {
      lost_.erase(channel);
      results_.events.trend(time, {.name = "noise", .subject = name, .value = *note.noise, .unit = "dB"});
      results_.alarms.clear(time, name, fmt::format("Channel {} has a signal again", channel));
    } else if ((lost_[channel] += note.lost) >= kLeastLost && !results_.alarms.active(name)) {
      results_.alarms.raise(
          time, name,
          {.kind = v1::Alarm::CHANNEL_LOST,
           .subject = name,
           .message = fmt::format("Channel {} is flat or missing; check its sensor, preamplifier and cable", channel)});
    }
  }
  judge_fits(time);
}

void HealthWatch::judge_fits(TimePoint time) {
  const auto misfits = std::ranges::count(misfits_, true);
  if (misfits <= kMisfitsToClear) results_.alarms.clear(time, kFitKey, "Events are being located again");
  if (misfits < kMisfitsToRaise || results_.alarms.active(kFitKey)) return;
  results_.alarms.raise(time, kFitKey,
                        {.kind = v1::Alarm::NOT_MONITORING,
                         .message = fmt::format("{} of the last {} events fit no position; check speed, the sensor "
                                                "table and the order of the cables, or look for noise from outside",
                                                misfits, misfits_.size()),
                         .priority = v1::Alarm::MEDIUM});
}

void HealthWatch::follow_settings(TimePoint time) {
  const auto& sensors = config_.layout.sensors;
  std::erase_if(lost_, [&](const auto& entry) {
    const int channel = entry.first;
    const bool gone = sensors.empty() ? std::ranges::count(config_.excluded, channel) > 0 : !sensors.contains(channel);
    if (gone) results_.alarms.clear(time, name_of(channel), fmt::format("Channel {} is no longer in use", channel));
    return gone;
  });
}

}  // namespace millwatch::acoustic
