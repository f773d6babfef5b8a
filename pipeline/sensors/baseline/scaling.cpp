#include "pipeline/sensors/baseline/scaling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "pipeline/core/algebra.hpp"

namespace millwatch::sensors {
namespace {

/// Less variation than this would overflow when scaled.
constexpr double kLeastScale = 1e-150;
/// Fewer values show no rate.
constexpr std::int64_t kLeastRegular = 16;
constexpr Index kBlockRows = 32;
constexpr std::int64_t kLongestHold = std::int64_t{1} << 31;

/// The SplitMix64 finaliser.
std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

class TagSurvey {
 public:
  void add(std::int64_t row, double value, std::size_t sample_size) {
    if (count_++ > 0) ++gaps_.at(std::bit_width(static_cast<std::uint64_t>(row - last_row_ - 1)));
    last_row_ = row;
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
    if (std::countr_zero(scramble(count_)) < halvings_) return;
    sample_.push_back(value);
    if (sample_.size() == sample_size) halve_sample();
  }

  std::int64_t count() const { return static_cast<std::int64_t>(count_); }
  double percentile(double q) { return quantile(sample_, q); }
  double range() const { return highest_ - lowest_; }

  /// The power of two that 99% of the steps from one good value to the next stay within, in rows.
  std::int64_t long_step() const {
    std::uint64_t longer = count_ - 1;
    int bits = 0;
    while ((longer -= gaps_.at(bits)) * 100 > count_) ++bits;
    return std::int64_t{1} << bits;
  }

 private:
  /// Unlike a reservoir's, this sample is written in order, which with thousands of tags is far quicker.
  void halve_sample() {
    ++halvings_;
    const std::size_t half = sample_.size() / 2;
    for (std::size_t i = 0; i < half; ++i) sample_[i] = sample_[2 * i + scramble(count_ + i) % 2];
    sample_.resize(half);
  }

  /// Each value is in the sample with a chance of 2^-halvings.
  int halvings_ = 0;
  std::uint64_t count_ = 0;
  std::int64_t last_row_ = 0;
  double lowest_ = HUGE_VAL;
  double highest_ = -HUGE_VAL;
  std::vector<double> sample_;
  std::array<std::uint64_t, 64> gaps_{};
};

std::vector<TagSurvey> survey(const BaselineRows& rows, std::size_t tags) {
  const std::size_t sample_size =
      std::bit_floor(std::clamp<std::size_t>((1 << 23) / std::max<std::size_t>(tags, 1), 4096, 65536));
  std::vector<TagSurvey> surveys(tags);
  // Rows are taken a few at a time, tag by tag, so that each tag's survey stays in the cache.
  Table block(kBlockRows, static_cast<Index>(tags));
  Index filled = 0;
  std::int64_t done = 0;
  rows.replay([&](std::int64_t /*slot*/, std::span<const double> values) {
    auto row = block.row(filled++);
    std::fill(std::ranges::copy(values, row.data()).out, row.data() + tags, NAN);
    if (filled < kBlockRows && done + filled < rows.rows()) return;
    for (Index j = 0; j < block.cols(); ++j) {
      for (Index i = 0; i < filled; ++i) {
        if (!std::isnan(block(i, j))) surveys[j].add(done + i, block(i, j), sample_size);
      }
    }
    done += std::exchange(filled, 0);
  });
  return surveys;
}

}  // namespace

Scaling fit_scaling(const BaselineRows& rows, const std::vector<Tag>& tags, const SensorConfig& config) {
  std::vector<TagSurvey> surveys = survey(rows, tags.size());
  Scaling scaling;
  for (std::uint32_t column = 0; column < tags.size(); ++column) {
    TagSurvey& seen = surveys[column];
    if (seen.count() == 0) {
      scaling.empty.push_back(tags[column].name);
      continue;
    }
    const std::int64_t hold = std::max(config.stale_after, config.learn_rates ? 3 * seen.long_step() : 0);
    ScaledTag tag{tags[column],         column,
                  seen.percentile(0.5), (seen.percentile(0.99) - seen.percentile(0.01)) / 4,
                  seen.range(),         static_cast<std::uint32_t>(std::min(hold, kLongestHold))};
    const bool flat = !(tag.scale > kLeastScale);
    // A set point may be sent only when it changes, and then its silence means nothing.
    if (flat && (seen.count() < kLeastRegular || 2 * seen.count() * seen.long_step() < rows.rows()))
      tag.hold = kLongestHold;
    (flat ? scaling.flat : scaling.tags).push_back(tag);
  }
  std::ranges::sort(scaling.tags, {}, &Tag::name);
  std::ranges::sort(scaling.flat, {}, &Tag::name);
  std::ranges::sort(scaling.empty);
  return scaling;
}

}  // namespace millwatch::sensors
