#include "pipeline/acoustic/b_value_watch.hpp"

#include <algorithm>
#include <utility>

namespace millwatch::acoustic {
namespace {

const std::string kKey = "b-value";
/// Times `b_events`.
constexpr std::size_t kKept = 10;
/// A busy stream uses all that it has of this time, or it would draw so many small samples that one must be low.
constexpr Duration kRecent = std::chrono::minutes{10};
constexpr double kRecovery = 1.15;

}  // namespace

void BValueWatch::add(TimePoint time, double amplitude_db) {
  if (amplitude_db < config_.b_floor.value_or(amplitude_db)) return;
  latest_.emplace_front(time, amplitude_db);
  missed_ = {};
  while (latest_.size() > kKept * config_.b_events) latest_.pop_back();
}

void BValueWatch::follow_settings() {
  if (std::exchange(measure_, measure()) != measure()) latest_.clear();
}

double BValueWatch::floor() const {
  if (config_.b_floor || latest_.empty()) return config_.b_floor.value_or(0);
  std::vector<double> amplitudes;
  amplitudes.reserve(latest_.size());
  for (const auto& [time, amplitude] : latest_) amplitudes.push_back(amplitude);
  const auto median = amplitudes.begin() + std::ssize(amplitudes) / 2;
  std::ranges::nth_element(amplitudes, median);
  return *median;
}

void BValueWatch::judge(TimePoint time, Duration missed) {
  missed_ += missed;
  const bool lapsed = !latest_.empty() && std::get<0>(latest_.front()) + missed_ <= time - config_.window;
  // They have been told of, and each later event would raise the same alarm again.
  if (lapsed && results_.alarms.active(kKey)) latest_.clear();
  const double from = floor();
  std::size_t events = 0;
  double excess = 0;
  for (const auto& [when, amplitude] : latest_) {
    if (events >= config_.b_events && when <= time - kRecent) break;
    if (amplitude < from) continue;
    ++events;
    excess += amplitude - from;
  }
  if (events < config_.b_events || excess <= 0 || lapsed)
    return results_.alarms.clear(time, kKey, "There are too few events for a b-value");

  const double b = 20 * std::numbers::log10e * static_cast<double>(events) / excess;
  results_.events.trend(time, {.name = "b_value", .value = b, .limit = config_.b_limit, .rows = events});
  if (b >= kRecovery * config_.b_limit)
    results_.alarms.clear(time, kKey, fmt::format("The b-value is back at {:.2f}", b));
  if (b >= config_.b_limit || results_.alarms.active(kKey)) return;
  results_.alarms.raise(
      time, kKey,
      {.kind = v1::Alarm::B_VALUE,
       .message = fmt::format(
           "Large events are unusually common: the b-value is {:.2f}, over the last {} events from {:.0f} dB up", b,
           events, from)});
}

}  // namespace millwatch::acoustic
