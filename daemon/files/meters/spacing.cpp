#include "daemon/files/meters/spacing.hpp"

#include <algorithm>
#include <utility>

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

// Missing readings can mimic a longer spacing for a while, but never a shorter one.
constexpr std::uint32_t kRunIfShorter = 4;
constexpr std::uint32_t kRunAtEitherEnd = 6;
constexpr std::uint32_t kRunIfLonger = 24;

}  // namespace

Duration round_step(Duration step) {
  for (const Duration unit : std::initializer_list<Duration>{24h, 1h, 15min, 5min, 1min}) {
    const Duration rounded = (step + unit / 2) / unit * unit;
    const Duration slack = unit == 24h ? 1h : unit <= 5min ? unit / 6 : unit / 10;
    if (rounded >= unit && std::chrono::abs(rounded - step) <= slack) return rounded;
  }
  return std::max<Duration>(std::chrono::round<std::chrono::seconds>(step), 1s);
}

void Spacing::add_other(TimePoint from, Duration step) {
  if (least_count_ == 0 || step < least_) {
    least_ = step;
    least_count_ = 0;
  }
  least_count_ += step == least_ ? 1 : 0;

  const bool joined = std::exchange(joined_, false);
  if (in_a_row_ == 0 || step != latest_.step || joined) {
    latest_ = {from, step, joined};
    in_a_row_ = 0;
  }
  ++in_a_row_;
  if (run_ > 0 && step == candidate_.step) {
    ++run_;
  } else if (run_ < 2 || step % candidate_.step != Duration{} || in_a_row_ >= kRunIfShorter) {
    // A few multiples of the candidate are only gaps in it.
    candidate_ = latest_;
    run_ = in_a_row_;
  }
  // After a shorter step of which it is a multiple, a first run is no better than any later one.
  const bool gaps = candidate_.step > least_ && candidate_.step % least_ == Duration{} && least_ >= 1min;
  const std::uint32_t needed = current_ == Duration{}       ? (gaps ? kRunIfLonger : kRunAtEitherEnd)
                               : candidate_.step < current_ ? kRunIfShorter
                                                            : kRunIfLonger;
  if (run_ >= needed) adopt();
}

void Spacing::adopt() {
  if (current_ == Duration{}) first_ = least_count_ >= 3 && least_ >= 1min ? least_ : candidate_.step;
  if (current_ != Duration{} || first_ != candidate_.step) {
    changes_.push_back(candidate_);
  }
  current_ = candidate_.step;
  run_ = 0;
  joined_ = true;
}

void Spacing::finish() {
  if (run_ >= kRunAtEitherEnd) adopt();
}

Duration Spacing::at(TimePoint stamp, bool ends) const {
  const auto has_begun = [&](const Change& change) {
    return ends && change.joined ? stamp > change.since : stamp >= change.since;
  };
  const auto next = std::ranges::partition_point(changes_, has_begun);
  return next == changes_.begin() ? usual() : std::prev(next)->step;
}

}  // namespace millwatch::files
