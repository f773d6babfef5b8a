#include "daemon/files/step_estimate.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

constexpr int kBitsKept = 6;

/// Rises with the step: its binary exponent, then its leading bits.
std::size_t bucket_of(Duration step) {
  const auto ns = static_cast<std::uint64_t>(step.count());
  const int dropped = std::max(0, static_cast<int>(std::bit_width(ns)) - 1 - kBitsKept);
  return (static_cast<std::size_t>(dropped) << kBitsKept) + (ns >> dropped);
}

Duration roundest_near(Duration step) {
  for (const Duration unit : std::initializer_list<Duration>{24h, 1h, 5min, 1min, 5s, 1s, 100ms, 10ms, 1ms}) {
    const Duration rounded = (step + unit / 2) / unit * unit;
    if (std::chrono::abs(rounded - step) <= step / 20) return rounded;
  }
  return step;
}

}  // namespace

StepEstimate::StepEstimate() : buckets_(bucket_of(Duration::max()) + 1) {}

void StepEstimate::add(TimePoint time, std::uint32_t series, std::size_t value) {
  if (series >= last_.size()) last_.resize(series + 1);
  const auto last = std::exchange(last_[series], Last{time, value});
  if (!last) return;
  if (time == last->time) {
    clashes_ += value != last->value ? 1 : 0;
    return;
  }
  const Duration step = std::chrono::abs(time - last->time);
  Bucket& bucket = buckets_[bucket_of(step)];
  bucket = {bucket.count + 1, std::min(bucket.least, step), std::max(bucket.most, step)};
  ++count_;
}

std::optional<Duration> StepEstimate::step() const {
  if (count_ == 0) return std::nullopt;
  auto median = buckets_.begin();
  for (std::uint64_t seen = median->count; 2 * seen < count_; seen += median->count) ++median;
  const bool regular = median->least == median->most && 4 * median->count >= count_;
  return regular ? median->least : roundest_near(median->least + (median->most - median->least) / 2);
}

}  // namespace millwatch::files
