#include "pipeline/acoustic/timeline.hpp"

#include "pipeline/acoustic/placing.hpp"

namespace millwatch::acoustic {

Timeline::Timeline(const AcousticConfig& config, const Services& services, Results& results)
    : config_(config),
      observer_(services.observer),
      events_(results.events),
      locator_(services.kernels.locator()),
      rate_(config, results),
      b_value_(config, results),
      channels_(config, results),
      fits_(config, results),
      clusters_(config, services.kernels, results) {}

std::vector<std::string> Timeline::trend_names() {
  return {"hit_rate", "event_rate",      "rejected_share", "located_share", "b_value",
          "clusters", "largest_cluster", "unclustered",    "noise",         "gaps"};
}

void Timeline::add(std::vector<Burst> bursts) {
  if (bursts.empty()) return;
  {
    const InStage timed(observer_, "location");
    place(*locator_, bursts, config_);
  }
  for (Burst& burst : bursts) {
    advance(burst.time);
    rate_.count_hits(*now_, burst.hit_count);
    fits_.add(burst);
    if (!burst.channels.empty()) take(burst);
    for (auto& [time, hit] : burst.hits) {
      hit.set_burst(burst.result.number());
      hits_.emplace(present(time), std::move(hit));
    }
  }
}

void Timeline::take(Burst& burst) {
  v1::Burst& result = burst.result;
  burst.time = *now_;
  result.set_number(++bursts_);
  *events_.add(burst.time).mutable_burst() = result;
  Hop& hop = hops_[end_of_hop(burst.time)];
  ++hop.events;
  if (!result.passed()) return;
  ++hop.passed;
  rate_.count_event(burst.time);
  if (result.has_amplitude_db() && !burst.flagged(v1::Burst::GAP)) b_value_.add(burst.time, result.amplitude_db());
  channels_.add(burst);
  if (!result.located()) return;
  ++hop.located;
  clusters_.add(burst);
}

void Timeline::note_channel(TimePoint time, int channel, std::optional<double> noise) {
  hops_[end_of_hop(present(time))].channels[channel].add(noise);
}

void Timeline::note_gap(const Period& gap) {
  ++hops_[end_of_hop(present(gap.end))].gaps;
  rate_.note_gap(gap);
  outages_.note(gap);
}

void Timeline::jump(TimePoint time) {
  const TimePoint last = end_of_hop(time) - config_.hop;
  if (now_ && *now_ < last) {
    walk(end_of_hop(*now_));
    while (!hops_.empty() && hops_.begin()->first <= last) judge(hops_.begin()->first, hops_.begin()->first);
    if (*now_ < last) judge(last, last);
  }
  walk(time);
}

void Timeline::walk(TimePoint time) {
  if (!now_) rate_.begin(*(now_ = time));
  for (TimePoint end = end_of_hop(*now_); end <= time; end += config_.hop) judge(end, end);
  if (time <= *now_) return;
  publish_hits_before(time);
  now_ = time;
  unjudged_ = true;
}

void Timeline::flush() {
  if (!now_ || !is_waiting()) return;
  if (!hits_.empty()) advance(hits_.rbegin()->first);
  publish_hits_before(TimePoint::max());
  judge(*now_, TimePoint::max());
}

void Timeline::follow_settings() {
  b_value_.follow_settings();
  if (now_) channels_.follow_settings(*now_);
}

void Timeline::publish_hits_before(TimePoint time) {
  for (; !hits_.empty() && hits_.begin()->first < time; hits_.erase(hits_.begin()))
    *events_.add(hits_.begin()->first).mutable_hit() = std::move(hits_.begin()->second);
}

void Timeline::judge(TimePoint time, TimePoint through) {
  now_ = time = present(time);
  publish_hits_before(time);
  Hop all;
  for (; !hops_.empty() && hops_.begin()->first <= through; hops_.erase(hops_.begin())) {
    const Hop& hop = hops_.begin()->second;
    all.events += hop.events;
    all.passed += hop.passed;
    all.located += hop.located;
    all.gaps += hop.gaps;
    for (const auto& [channel, note] : hop.channels) all.channels[channel].add(note);
  }
  const auto share = [&](const char* name, std::uint64_t part, std::uint64_t whole) {
    if (whole > 0)
      events_.trend(time,
                    {.name = name, .value = static_cast<double>(part) / static_cast<double>(whole), .rows = whole});
  };
  share("rejected_share", all.events - all.passed, all.events);
  if (!config_.records) events_.trend(time, {.name = "gaps", .value = static_cast<double>(all.gaps)});
  rate_.judge(time, time == through);
  const Outages::Step step = outages_.step_to(time);
  b_value_.judge(time, step.missed);
  channels_.judge(time, all.channels);
  fits_.judge(time);
  unjudged_ = false;
  if (config_.layout.sensors.empty()) return;
  share("located_share", all.located, all.passed);
  const InStage timed(observer_, "clusters");
  clusters_.judge(time, step);
}

}  // namespace millwatch::acoustic
