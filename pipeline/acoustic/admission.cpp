#include "pipeline/acoustic/admission.hpp"

#include <utility>

namespace millwatch::acoustic {
namespace {

/// One wrong clock would make all later data late. This bounds what it can cost.
constexpr Duration kLongestTrustedJump = std::chrono::minutes{1};

}  // namespace

void Admission::push(Waves waves, const Message& message) {
  const bool timed = !waves.times.empty();
  waves.times.resize(waves.count);
  // Neighbouring records go on together.
  int first = 0;
  const auto pass_on_before = [&](int record) {
    if (record > first) sink_(waves.part(first, record - first));
    first = record;
  };
  const std::uint64_t rows = rows_of(waves);
  for (int record = 0; record < waves.count; ++record) {
    const auto hold_back = [&] {
      pass_on_before(record);
      ++first;
    };
    counts_.received += rows;
    TimePoint& time = waves.times[record];
    if (!timed) {
      flush();
      time = newest_ ? *newest_ + (config_.records ? config_.interval : Duration{}) : TimePoint{};
    }
    // Files may come faster than the clock runs.
    const bool future = time > (timed ? message.latest_credible() : kLatestTime);
    if (future || (newest_ && time + waves.format.time_of(waves.format.pretrigger) < *newest_ - slack_for(waves))) {
      hold_back();
      counts_.drop(future ? Reason::kFuture : Reason::kLate, rows);
      continue;
    }
    if (ahead_) {
      pass_on_before(record);
      time >= ahead_->times[0] - kLongestTrustedJump ? flush() : counts_.drop(Reason::kFuture, rows_of(*ahead_));
      ahead_.reset();
    }
    const bool by_our_clock = message.arrival && std::chrono::abs(time - *message.arrival) < kLongestTrustedJump;
    if (timed && newest_ && time - *newest_ > kLongestTrustedJump && !by_our_clock) {
      hold_back();
      ahead_.emplace(waves.part(record, 1)).copy_samples();
    } else {
      count_in(waves, time);
    }
  }
  pass_on_before(waves.count);
}

void Admission::flush() {
  const std::optional<Waves> ahead = std::exchange(ahead_, std::nullopt);
  if (!ahead) return;
  count_in(*ahead, ahead->times[0]);
  sink_(*ahead);
}

/// A block that only overlaps a little has an unsteady clock, and is not the same one again.
Duration Admission::slack_for(const Waves& waves) const {
  return config_.records ? config_.lateness
                         : std::max(config_.jitter(waves.format), waves.format.time_of(waves.length / 2));
}

void Admission::count_in(const Waves& waves, TimePoint time) {
  counts_.processed += rows_of(waves);
  const TimePoint reached = time + waves.format.time_of(config_.records ? waves.format.pretrigger : waves.length);
  if (newest_ && reached <= *newest_) return;
  newest_ = reached;
  ++steps_;
}

}  // namespace millwatch::acoustic
