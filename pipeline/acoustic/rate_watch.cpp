#include "pipeline/acoustic/rate_watch.hpp"

#include <utility>

#include "pipeline/core/text.hpp"

namespace millwatch::acoustic {
namespace {

using namespace std::chrono_literals;

using Steps = std::chrono::duration<std::int64_t, std::deca>;

const std::string kKey = "rate";
constexpr Duration kMinute = 1min;
constexpr Duration kHistory = 30min;
constexpr Duration kLeastHistory = 5min;
/// Chance gives a count with this much evidence about once in a million minutes.
constexpr double kLeastEvidence = 12;

/// The most events that raise no alarm. A few a minute would often exceed three times their mean by chance alone.
double limit_for(double mean, const AcousticConfig& config) {
  double limit = std::floor(std::max(config.min_rate, config.rate_factor * mean));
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
  const auto end = seconds_.lower_bound(to);
  for (auto second = seconds_.lower_bound(from); second != end; ++second)
    all = {all.hits + second->second.hits, all.events + second->second.events, all.missed + second->second.missed};
  return all;
}

RateWatch::Minute RateWatch::minute_before(TimePoint end) const {
  const TimePoint history = end - kMinute - kHistory;
  const Second before = sum(history, end - kMinute);
  const Duration observed = end - kMinute - std::max(history, since_) - before.missed;
  Minute minute{sum(end - kMinute, end)};
  if (observed < kLeastHistory) return minute;
  minute.mean = static_cast<double>(before.events) * to_seconds(kMinute) / to_seconds(observed);
  minute.limit = limit_for(minute.mean, config_);
  return minute;
}

bool RateWatch::raise_if_surge(TimePoint time, const Minute& minute) {
  if (!minute.limit || static_cast<double>(minute.events) <= *minute.limit) return false;
  if (results_.alarms.active(kKey)) return true;
  usual_ = minute.mean;
  results_.alarms.raise(time, kKey,
                        {.kind = v1::Alarm::EVENT_RATE,
                         .message = fmt::format("{} in a minute, against {} a minute before",
                                                count_of(minute.events, "event"), rough_amount(minute.mean))});
  return true;
}

void RateWatch::judge(TimePoint time, bool at_end_of_hop) {
  const TimePoint end = std::chrono::ceil<std::chrono::seconds>(time + Duration{at_end_of_hop ? 0 : 1});
  // A surge may come and go within a long hop.
  bool surged = false;
  for (auto next = seconds_.lower_bound(std::exchange(judged_, end)); next != seconds_.end();) {
    const TimePoint step = std::chrono::floor<Steps>(next->first) + Steps{1};
    if (step >= end) break;
    surged |= raise_if_surge(time, minute_before(step));
    next = seconds_.lower_bound(step);
  }
  const Minute minute = minute_before(end);
  const auto events = static_cast<double>(minute.events);
  surged |= raise_if_surge(time, minute);
  // The mean soon catches up with a surge, which does not end it. Half an hour makes it the new normal.
  if (!surged && minute.limit && minute.missed < kMinute / 2 &&
      (events <= limit_for(usual_, config_) / 2 || events <= 1.1 * minute.mean)) {
    results_.alarms.clear(time, kKey,
                          fmt::format("The rate has settled at {} a minute", count_of(minute.events, "event")));
  }
  results_.events.trend(time, {.name = "hit_rate", .value = static_cast<double>(minute.hits), .unit = "/min"});
  results_.events.trend(time, {.name = "event_rate", .value = events, .limit = minute.limit, .unit = "/min"});
  seconds_.erase(seconds_.begin(), seconds_.lower_bound(end - kMinute - kHistory));
}

}  // namespace millwatch::acoustic
