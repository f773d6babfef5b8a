#include "pipeline/core/thinned.hpp"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <memory_resource>
#include <ranges>

namespace millwatch {
namespace {

/// A bucket that is yet to get its values: from a new row, or else from stored buckets and then from other drafts.
struct Draft : RowPeriod {
  bool is_row() const { return stored.empty() && drafts.empty(); }

  std::size_t width = 0;
  std::size_t row = 0;
  boost::container::static_vector<const Bucket*, Thinned::kFactor> stored;
  std::span<const Draft> drafts;
};

void fill(const Draft& draft, const Thinned::Rows& rows, std::size_t first_column, const BucketTally::Columns& out) {
  if (out.means.empty()) return;
  if (draft.is_row()) return rows.read(draft.row, first_column, out.means);
  if (draft.drafts.size() == std::tuple_size_v<BucketTally::FourRows> && draft.drafts[0].is_row()) {
    alignas(64) BucketTally::FourRows four;
    for (std::size_t i = 0; i < four.size(); ++i)
      rows.read(draft.drafts[i].row, first_column, std::span(four[i]).first(out.means.size()));
    return BucketTally::merge(four, out);
  }
  BucketTally tally(out.means.size());
  for (const Bucket* part : draft.stored) tally.add(*part, first_column);
  alignas(64) std::array<double, kPartColumns> means;
  std::array<float, kPartColumns> below;
  std::array<float, kPartColumns> above;
  for (const Draft& part : draft.drafts) {
    if (part.width <= first_column) continue;
    BucketTally::Columns columns{std::span(means).first(std::min(kPartColumns, part.width - first_column))};
    if (!part.is_row()) columns = {columns.means, below.data(), above.data()};
    fill(part, rows, first_column, columns);
    tally.add(columns, part.rows);
  }
  tally.write(out);
}

}  // namespace

/// What new rows do to the tiers. That follows from the times alone, so the columns can then be shared out.
class Thinned::Plan {
 public:
  Plan(Thinned& history, const Rows& rows, std::size_t most) {
    std::pmr::vector<Draft>& new_rows = arriving_.emplace_back(rows.count, &arena_);
    const TimePoint last = history.empty() ? TimePoint::min() : history.tiers_[0].back().bucket->last;
    for (std::size_t i = 0; i < rows.count; ++i) {
      new_rows[i].first = new_rows[i].last = std::max(last, rows.start + rows.step * static_cast<std::int64_t>(i));
      new_rows[i].width = rows.width;
      new_rows[i].row = i;
    }
    for (std::size_t tier = 0; tier < kTiers && !arriving_.back().empty(); ++tier) {
      const std::deque<Shared>& stored = history.tiers_[tier];
      const std::span<const Draft> drafts = arriving_[tier];
      std::pmr::vector<Draft>& coarser = arriving_.emplace_back(&arena_);
      std::size_t used = 0;
      while (stored.size() + drafts.size() - used > most) used += merge(stored, drafts, used, coarser.emplace_back());
      retired[tier] = std::min(used, stored.size());
      for (const Draft& draft : drafts.subspan(used - retired[tier])) {
        kept.emplace_back(&draft, &history.open_bucket(tier, draft, draft.width));
        width = std::max(width, draft.width);
      }
    }
  }

 private:
  /// The tier is the stored buckets and then the drafts. Returns how many it has taken from `first` on.
  static std::size_t merge(const std::deque<Shared>& stored, std::span<const Draft> drafts, std::size_t first,
                           Draft& all) {
    std::array<const RowPeriod*, kFactor> parts{};
    for (std::size_t i = 0, place = first; i < kFactor; ++i, ++place) {
      parts[i] = place < stored.size() ? static_cast<const RowPeriod*>(stored[place].bucket.get())
                                       : &drafts[place - stored.size()];
    }
    Duration step = Duration::max();
    for (std::size_t i = 1; i < kFactor; ++i) step = std::min(step, parts[i]->first - parts[i - 1]->last);
    // An outage stays between buckets, or a plot would draw a line through it.
    std::size_t count = 1;
    while (count < kFactor && !gap_between(*parts[count - 1], *parts[count], step)) ++count;

    static_cast<RowPeriod&>(all) = {parts[0]->first, parts[count - 1]->last, 0};
    for (std::size_t i = 0; i < count; ++i) all.rows += parts[i]->rows;
    for (std::size_t place = first; place < std::min(first + count, stored.size()); ++place)
      all.width = std::max(all.width, all.stored.emplace_back(stored[place].bucket.get())->means.size());
    all.drafts = drafts.subspan(std::max(first, stored.size()) - stored.size(), count - all.stored.size());
    for (const Draft& part : all.drafts) all.width = std::max(all.width, part.width);
    return count;
  }

  /// Enough for a single row.
  std::array<std::byte, 2048> memory_;
  std::pmr::monotonic_buffer_resource arena_{memory_.data(), memory_.size()};
  boost::container::static_vector<std::pmr::vector<Draft>, kTiers + 1> arriving_;

 public:
  /// The drafts that stay in their tiers, each with its bucket, and the widest of them.
  std::pmr::vector<std::pair<const Draft*, Bucket*>> kept{&arena_};
  std::size_t width = 0;
  /// How many of each tier's oldest buckets have gone into others.
  std::array<std::size_t, kTiers> retired{};
};

void Thinned::add(TimePoint time, std::span<const double> row, std::size_t most) {
  const auto read = [&](std::size_t /*row*/, std::size_t first, std::span<double> out) {
    std::ranges::copy(row.subspan(first, out.size()), out.begin());
  };
  add({time, {}, 1, row.size(), read}, most, kAlone);
}

void Thinned::add(const Rows& rows, std::size_t most, const Crew& crew) {
  const Plan plan(*this, rows, most);
  crew.share(parts_of(plan.width), rows.count * rows.width, [&](std::size_t part) {
    const std::size_t first = part * kPartColumns;
    for (const auto& [draft, bucket] : plan.kept) fill(*draft, rows, first, BucketTally::Columns::of(*bucket, first));
  });
  retire(plan.retired);
}

Bucket& Thinned::open_bucket(std::size_t tier, const RowPeriod& period, std::size_t width) {
  std::vector<Shared>& spares = spares_[tier == 0 ? 0 : 1];
  while (!spares.empty() && spares.back().bucket.use_count() > 1) spares.pop_back();
  // Not moved: changing the count orders our writes after the reads of a copy that another thread has dropped.
  Bucket& bucket = *(spares.empty() ? tiers_[tier].emplace_back() : tiers_[tier].emplace_back(spares.back())).bucket;
  if (!spares.empty()) spares.pop_back();
  static_cast<RowPeriod&>(bucket) = period;
  bucket.means.resize(width);
  bucket.below.resize(tier == 0 ? 0 : width);
  bucket.above.resize(tier == 0 ? 0 : width);
  return bucket;
}

void Thinned::retire(const std::array<std::size_t, kTiers>& oldest) {
  for (std::vector<Shared>& spares : spares_) {
    while (spares.size() > kFactor * kTiers) spares.pop_back();
  }
  for (std::size_t tier = 0; tier < kTiers; ++tier) {
    for (std::size_t i = 0; i < oldest[tier]; ++i, tiers_[tier].pop_front())
      spares_[tier == 0 ? 0 : 1].push_back(std::move(tiers_[tier].front()));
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
