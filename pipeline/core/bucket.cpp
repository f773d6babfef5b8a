#include "pipeline/core/bucket.hpp"

#include <algorithm>
#include <tuple>

#include "pipeline/core/portable.hpp"

namespace millwatch {
namespace {

/// The means of one part, and its distances to the least and the most, which a single row does not have.
auto part_of(auto& bucket, std::size_t first) {
  const bool is_row = bucket.below.empty();
  return std::tuple(std::span(bucket.means).subspan(first, std::min(kPartColumns, bucket.means.size() - first)),
                    is_row ? nullptr : &bucket.below[first], is_row ? nullptr : &bucket.above[first]);
}

}  // namespace

bool gap_between(const RowPeriod& earlier, const RowPeriod& later, Duration step) {
  constexpr int kSteps = 8;
  return (later.first - earlier.last) / kSteps >
         std::max({step, (earlier.last - earlier.first) / kSteps, (later.last - later.first) / kSteps});
}

BucketTally::Columns BucketTally::Columns::of(Bucket& bucket, std::size_t first) {
  if (bucket.means.size() <= first) return {};
  const auto [means, below, above] = part_of(bucket, first);
  return {means, below, above};
}

// Every value of a stream passes through these, so their loops have no branches and are vectorised.

MILLWATCH_WIDEST void BucketTally::clear(std::size_t columns) {
  for (std::size_t j = 0; j < columns; ++j) {
    sum_[j] = rows_[j] = 0;
    low_[j] = HUGE_VAL;
    high_[j] = -HUGE_VAL;
  }
}

MILLWATCH_WIDEST void BucketTally::add(std::span<const double> part, const float* its_below, const float* its_above,
                                       std::uint32_t rows) {
  static constexpr std::array<float, kPartColumns> kNone{};
  const float* __restrict below = its_below == nullptr ? kNone.data() : its_below;
  const float* __restrict above = its_above == nullptr ? kNone.data() : its_above;
  const double* __restrict means = part.data();
  const double weight = rows;
  for (std::size_t j = 0, count = part.size(); j < count; ++j) {
    const double mean = means[j];
    const double weighted = weight * mean;
    const double least = mean - below[j];
    const double most = mean + above[j];
    sum_[j] += std::isnan(mean) ? 0 : weighted;
    rows_[j] += std::isnan(mean) ? 0 : weight;
    low_[j] = least < low_[j] ? least : low_[j];
    high_[j] = most > high_[j] ? most : high_[j];
  }
}

MILLWATCH_WIDEST void BucketTally::write(const Columns& out) const {
  double* __restrict means = out.means.data();
  for (std::size_t j = 0, count = out.means.size(); j < count; ++j) {
    const double mean = means[j] = sum_[j] / rows_[j];
    out.below[j] = static_cast<float>(mean - low_[j]);
    out.above[j] = static_cast<float>(high_[j] - mean);
  }
}

MILLWATCH_WIDEST void BucketTally::merge(const FourRows& rows, const Columns& out) {
  double* __restrict means = out.means.data();
  float* __restrict below = out.below;
  float* __restrict above = out.above;
  for (std::size_t j = 0, count = out.means.size(); j < count; ++j) {
    double sum = 0;
    double valid = 0;
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const auto& row : rows) {
      const double value = row[j];
      sum += std::isnan(value) ? 0 : value;
      valid += std::isnan(value) ? 0 : 1;
      low = value < low ? value : low;
      high = value > high ? value : high;
    }
    const double mean = means[j] = sum / valid;
    below[j] = static_cast<float>(mean - low);
    above[j] = static_cast<float>(high - mean);
  }
}

void BucketTally::add(const Bucket& part, std::size_t first_column) {
  if (part.means.size() <= first_column) return;
  const auto [means, below, above] = part_of(part, first_column);
  add(means, below, above, part.rows);
}

Bucket merged(std::span<const Bucket* const> buckets) {
  Bucket all{{buckets.front()->first, buckets.back()->last, 0}};
  std::size_t width = 0;
  for (const Bucket* part : buckets) {
    all.rows += part->rows;
    width = std::max(width, part->means.size());
  }
  all.means.resize(width);
  all.below.resize(width);
  all.above.resize(width);
  for (std::size_t first = 0; first < width; first += kPartColumns) {
    const auto columns = BucketTally::Columns::of(all, first);
    BucketTally tally(columns.means.size());
    for (const Bucket* part : buckets) tally.add(*part, first);
    tally.write(columns);
  }
  return all;
}

}  // namespace millwatch
