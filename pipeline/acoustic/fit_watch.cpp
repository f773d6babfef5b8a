#include "pipeline/acoustic/fit_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::acoustic {
namespace {

const std::string kFitKey = "location";
const std::string kChannelsKey = "few-channels";
constexpr int kBursts = 100;
/// In percent.
constexpr int kMisfitsToRaise = 90;
constexpr int kMisfitsToDistrust = 80;
constexpr int kMisfitsToClear = 70;

}  // namespace

void FitWatch::add(Burst& burst) {
  if (config_.layout.sensors.empty()) return;
  count_channels(burst);
  v1::Burst& result = burst.result;
  if (!result.has_residual()) return;
  const bool chance = is_chance(result);
  misfits_.push_back(!result.located());
  if (std::ssize(misfits_) > kBursts) misfits_.pop_front();
  if (!chance) return;
  burst.flag(v1::Burst::MISFIT);
  result.clear_located();
  result.clear_x();
  result.clear_y();
}

// With a wrong sensor table, about one burst in 25 fits somewhere once two of its picks are dropped. After the first
// bursts, such positions are only withheld at the share that raises the alarm, or they could hide a crack in silence.
bool FitWatch::is_chance(const v1::Burst& burst) const {
  if (!burst.located() || burst.dropped_channels().empty()) return false;
  if (misfits_.empty()) return burst.dropped_channels_size() > 1;
  const int share = std::ssize(misfits_) < kBursts ? kMisfitsToDistrust : kMisfitsToRaise;
  return 100 * std::ranges::count(misfits_, true) >= share * std::ssize(misfits_);
}

void FitWatch::count_channels(const Burst& burst) {
  if (!burst.too_few.empty()) {
    too_few_ = std::min(too_few_ + 1, kBursts);
    hearing_.insert(burst.too_few.begin(), burst.too_few.end());
    last_heard_ = burst.time;
  }
  if (!burst.result.has_residual() && std::ssize(hearing_) < config_.layout.least()) return;
  // One sign of enough channels prevents the alarm, but it takes several to end it.
  too_few_ = results_.alarms.active(kChannelsKey) ? too_few_ / 2 : 0;
  hearing_.clear();
}

void FitWatch::judge(TimePoint time) {
  judge_fits(time);
  judge_channels(time);
}

void FitWatch::judge_fits(TimePoint time) {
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

void FitWatch::judge_channels(TimePoint time) {
  if (last_heard_ <= time - config_.window) too_few_ = 0;
  if (too_few_ < kBursts / 4) results_.alarms.clear(time, kChannelsKey, "Bursts no longer reach too few channels");
  if (too_few_ < kBursts || results_.alarms.active(kChannelsKey)) return;
  std::vector<std::string> names;
  names.reserve(hearing_.size());
  for (const int channel : hearing_) names.push_back(std::to_string(channel));
  results_.alarms.raise(time, kChannelsKey,
                        {.kind = v1::Alarm::NOT_MONITORING,
                         .message = fmt::format("Too few channels heard each of the last {} bursts to locate it (only "
                                                "{}); check the other sensors, or look for a weak source there",
                                                kBursts, list_some(names, 8)),
                         .priority = v1::Alarm::MEDIUM});
}

}  // namespace millwatch::acoustic
