#include "pipeline/core/thinned.hpp"

#include <algorithm>
#include <ranges>

namespace millwatch {

namespace {

/// Of a few columns at a time, so that it stays in the cache. Every row of a stream passes through this, so its loops
/// have no branches and are vectorised.
struct Tally {
  static constexpr std::size_t kColumns = 64;

  explicit Tally(std::size_t count) {
    std::fill_n(sum.begin(), count, 0);
    std::fill_n(rows.begin(), count, 0);
    std::fill_n(low.begin(), count, HUGE_VAL);
    std::fill_n(high.begin(), count, -HUGE_VAL);
  }

  void add(const Thinned::Bucket& part, std::size_t first) {
    static constexpr std::array<float, kColumns> kNone{};
    if (part.means.size() <= first) return;
    const std::size_t count = std::min(kColumns, part.means.size() - first);
    const double* means = &part.means[first];
    const float* below = part.below.empty() ? kNone.data() : &part.below[first];
    const float* above = part.above.empty() ? kNone.data() : &part.above[first];
    const double weight = part.rows;
    for (std::size_t j = 0; j < count; ++j) {
      const double mean = means[j];
      const double weighted = weight * mean;
      const double least = mean - below[j];
      const double most = mean + above[j];
      sum[j] += std::isnan(mean) ? 0 : weighted;
      rows[j] += std::isnan(mean) ? 0 : weight;
      low[j] = least < low[j] ? least : low[j];
      high[j] = most > high[j] ? most : high[j];
    }
  }

  std::array<double, kColumns> sum;
  std::array<double, kColumns> rows;
  std::array<double, kColumns> low;
  std::array<double, kColumns> high;
};

}  // namespace

Thinned::Bucket merged(std::span<const Thinned::Bucket* const> buckets, Thinned::Bucket all) {
  all.first = buckets.front()->first;
  all.last = buckets.back()->last;
  all.rows = 0;
  std::size_t width = 0;
  for (const Thinned::Bucket* part : buckets) {
    all.rows += part->rows;
    width = std::max(width, part->means.size());
  }
  all.means.resize(width);
  all.below.resize(width);
  all.above.resize(width);
  for (std::size_t first = 0; first < width; first += Tally::kColumns) {
    const std::size_t count = std::min(Tally::kColumns, width - first);
    Tally tally(count);
    for (const Thinned::Bucket* part : buckets) tally.add(*part, first);
    for (std::size_t j = 0; j < count; ++j) {
      const double mean = all.means[first + j] = tally.sum[j] / tally.rows[j];
      all.below[first + j] = static_cast<float>(mean - tally.low[j]);
      all.above[first + j] = static_cast<float>(tally.high[j] - mean);
    }
  }
  return all;
}

bool gap_between(const Thinned::Bucket& earlier, const Thinned::Bucket& later, Duration step) {
  constexpr int kSteps = 8;
  return (later.first - earlier.last) / kSteps >
         std::max({step, (earlier.last - earlier.first) / kSteps, (later.last - later.first) / kSteps});
}

Thinned::Shared Thinned::take_spare(std::vector<Shared>& spares) {
  while (!spares.empty() && spares.back().bucket.use_count() > 1) spares.pop_back();
  if (spares.empty()) return {};
  // Not moved: changing the count orders our writes after the reads of a copy that another thread has dropped.
  Shared spare = spares.back();
  spares.pop_back();
  return spare;
}

void Thinned::add(TimePoint time, std::span<const double> row, std::size_t most) {
  if (!tiers_[0].empty()) time = std::max(time, tiers_[0].back().bucket->last);
  Bucket& newest = *tiers_[0].emplace_back(take_spare(spares_[0])).bucket;
  newest.first = newest.last = time;
  newest.means.assign(row.begin(), row.end());
  for (std::size_t tier = 0; tier < kTiers && tiers_[tier].size() > most; ++tier) {
    std::deque<Shared>& buckets = tiers_[tier];
    while (buckets.size() > most) {
      std::array<const Bucket*, kFactor> parts{};
      for (std::size_t i = 0; i < kFactor; ++i) parts[i] = buckets[i].bucket.get();
      Duration step = Duration::max();
      for (std::size_t i = 1; i < kFactor; ++i) step = std::min(step, parts[i]->first - parts[i - 1]->last);
      // An outage stays between buckets, or a plot would draw a line through it.
      std::size_t count = 1;
      while (count < kFactor && !gap_between(*parts[count - 1], *parts[count], step)) ++count;
      if (tier + 1 < kTiers) {
        Bucket& coarser = *tiers_[tier + 1].emplace_back(take_spare(spares_[1])).bucket;
        coarser = merged(std::span(parts).first(count), std::move(coarser));
      }
      for (std::vector<Shared>& spares = spares_[tier == 0 ? 0 : 1]; count > 0; --count, buckets.pop_front()) {
        if (spares.size() < kFactor * kTiers) spares.push_back(std::move(buckets.front()));
      }
    }
  }
}

Thinned::Buckets Thinned::within(const Period& period) const {
  Buckets found;
  for (const std::deque<Shared>& tier : std::views::reverse(tiers_)) {
    for (const auto& [bucket] : tier) {
      if (bucket->last >= period.start && bucket->first <= period.end) found.push_back(bucket.get());
    }
  }
  return found;
}

}  // namespace millwatch
