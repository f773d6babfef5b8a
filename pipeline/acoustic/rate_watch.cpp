#include "pipeline/acoustic/rate_watch.hpp"

#include "pipeline/core/text.hpp"

namespace millwatch::acoustic {
namespace {

using namespace std::chrono_literals;

const std::string kKey = "rate";
constexpr Duration kMinute = 1min;
constexpr Duration kHistory = 30min;
constexpr Duration kLeastHistory = 5min;
/// Chance gives a count with this much evidence about once in a million minutes.
constexpr double kLeastEvidence = 12;

/// The most events that raise no alarm. A few a minute would often exceed three times their mean by chance alone.
double limit_for(double mean, const AcousticConfig& config) {
  double limit = std::floor(std::max(config.rate_least, config.rate_factor * mean));
  const auto evidence = [&](double count) { return count * std::log(count / mean) - count + mean; };
  while (mean > 0 && evidence(limit + 1) < kLeastEvidence) ++limit;
  return limit;
}

}  // namespace

void RateWatch::note_gap(const Period& gap) {
  for (TimePoint from = std::max(gap.start, gap.end - kHistory - kMinute); from < gap.end;) {
    const TimePoint to = std::min<TimePoint>(std::chrono::floor<std::chrono::seconds>(from) + 1s, gap.end);
    second_of(from).missed += to - from;
    from = to;
  }
}

RateWatch::Second RateWatch::sum(TimePoint from, TimePoint to) const {
  Second all;
  for (auto second = seconds_.lower_bound(from); second != seconds_.lower_bound(to); ++second)
    all = {all.hits + second->second.hits, all.events + second->second.events, all.missed + second->second.missed};
  return all;
}

void RateWatch::judge(TimePoint time, bool at_end_of_hop) {
  const TimePoint end = std::chrono::ceil<std::chrono::seconds>(time + Duration{at_end_of_hop ? 0 : 1});
  const TimePoint history = end - kMinute - kHistory;
  seconds_.erase(seconds_.begin(), seconds_.lower_bound(history));
  const Second minute = sum(end - kMinute, end);
  const Second before = sum(history, end - kMinute);
  const Duration observed = end - kMinute - std::max(history, since_) - before.missed;
  const auto events = static_cast<double>(minute.events);
  std::optional<double> limit;
  if (observed >= kLeastHistory) {
    const double mean = static_cast<double>(before.events) * to_seconds(kMinute) / to_seconds(observed);
    limit = limit_for(mean, config_);
    if (!results_.alarms.active(kKey)) usual_ = mean;
    // The mean soon catches up with a surge, which does not end it. Half an hour makes it the new normal.
    if (events > *limit && !results_.alarms.active(kKey)) {
      results_.alarms.raise(time, kKey,
                            {.kind = v1::Alarm::EVENT_RATE,
                             .message = fmt::format("{} in the last minute, against {} a minute before",
                                                    count_of(minute.events, "event"), rough_amount(mean))});
    } else if (minute.missed < kMinute / 2 && (events <= limit_for(usual_, config_) / 2 || events <= 1.1 * mean)) {
      results_.alarms.clear(time, kKey,
                            fmt::format("The rate has settled at {} a minute", count_of(minute.events, "event")));
    }
  }
  results_.events.trend(time, {.name = "hit_rate", .value = static_cast<double>(minute.hits), .unit = "/min"});
  results_.events.trend(time, {.name = "event_rate", .value = events, .limit = limit, .unit = "/min"});
}

}  // namespace millwatch::acoustic
