#include "pipeline/core/thinned.hpp"

#include <algorithm>
#include <ranges>

namespace millwatch {

Thinned::Bucket merged(std::span<const Thinned::Bucket* const> buckets) {
  Thinned::Bucket all{buckets.front()->first, buckets.back()->last, 0};
  std::size_t width = 0;
  for (const Thinned::Bucket* part : buckets) {
    all.rows += part->rows;
    width = std::max(width, part->means.size());
  }
  all.means.resize(width);
  all.below.resize(width);
  all.above.resize(width);
  for (std::size_t j = 0; j < width; ++j) {
    double sum = 0;
    double rows = 0;
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Thinned::Bucket* part : buckets) {
      if (std::isnan(part->mean(j))) continue;
      sum += part->rows * part->mean(j);
      rows += part->rows;
      low = std::min(low, part->low(j));
      high = std::max(high, part->high(j));
    }
    const double mean = all.means[j] = rows > 0 ? sum / rows : NAN;
    all.below[j] = static_cast<float>(mean - low);
    all.above[j] = static_cast<float>(high - mean);
  }
  return all;
}

bool gap_between(const Thinned::Bucket& earlier, const Thinned::Bucket& later, Duration step) {
  constexpr int kSteps = 8;
  return (later.first - earlier.last) / kSteps >
         std::max({step, (earlier.last - earlier.first) / kSteps, (later.last - later.first) / kSteps});
}

void Thinned::add(TimePoint time, std::span<const double> row, std::size_t most) {
  if (!tiers_[0].empty()) time = std::max(time, tiers_[0].back().last);
  tiers_[0].push_back({time, time, 1, {row.begin(), row.end()}});
  for (std::size_t tier = 0; tier < kTiers; ++tier) {
    std::deque<Bucket>& buckets = tiers_[tier];
    while (buckets.size() > most) {
      Duration step = Duration::max();
      for (std::size_t i = 1; i < kFactor; ++i) step = std::min(step, buckets[i].first - buckets[i - 1].last);
      // An outage stays between buckets, or a plot would draw a line through it.
      std::array<const Bucket*, kFactor> parts{&buckets[0]};
      std::size_t count = 1;
      for (; count < kFactor && !gap_between(buckets[count - 1], buckets[count], step); ++count)
        parts[count] = &buckets[count];
      if (tier + 1 < kTiers) tiers_[tier + 1].push_back(merged(std::span(parts).first(count)));
      buckets.erase(buckets.begin(), buckets.begin() + static_cast<std::ptrdiff_t>(count));
    }
  }
}

Thinned::Buckets Thinned::within(const Period& period) const {
  Buckets found;
  for (const std::deque<Bucket>& tier : std::views::reverse(tiers_)) {
    for (const Bucket& bucket : tier) {
      if (bucket.last >= period.start && bucket.first <= period.end) found.push_back(&bucket);
    }
  }
  return found;
}

}  // namespace millwatch
