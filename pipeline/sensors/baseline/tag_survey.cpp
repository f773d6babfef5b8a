#include "pipeline/sensors/baseline/tag_survey.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <set>
#include <utility>

#include "pipeline/core/algebra.hpp"

namespace millwatch::sensors {
namespace {

constexpr Index kBlockRows = 32;

/// The SplitMix64 finaliser.
std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

template <class Beyond>
void note_extreme(TagSurvey::Extremes& extremes, double value, bool starts_run, Beyond beyond) {
  if (beyond(extremes.back().value, value)) return;
  const auto place = std::ranges::find_if(extremes, [&](const auto& known) { return !beyond(known.value, value); });
  if (place->value != value) {
    std::shift_right(place, extremes.end(), 1);
    *place = {value};
  }
  ++place->count;
  place->runs += starts_run ? 1 : 0;
}

}  // namespace

TagSurvey::TagSurvey() {
  lowest_.fill({HUGE_VAL});
  highest_.fill({-HUGE_VAL});
}

void TagSurvey::add(std::int64_t row, double value, std::size_t sample_size) {
  if (count_++ > 0) ++gaps_.at(std::bit_width(static_cast<std::uint64_t>(row - last_row_ - 1)));
  last_row_ = row;
  const bool changed = value != last_;
  if (changed) {
    ++changes_;
    rises_ += value > last_ ? 1 : 0;
    last_ = value;
    run_start_ = row;
  } else if (value != 0) {
    longest_run_ = std::max(longest_run_, row - run_start_);
  }
  note_extreme(lowest_, value, changed, std::less());
  note_extreme(highest_, value, changed, std::greater());
  if (std::countr_zero(scramble(count_)) < halvings_) return;
  sample_.push_back(value);
  if (sample_.size() == sample_size) halve_sample();
}

double TagSurvey::percentile(double q) { return quantile(sample_, q); }

bool TagSurvey::has_at_most(std::size_t values) const {
  std::set<double> known;
  std::int64_t covered = 0;
  for (const Extremes* end : {&lowest_, &highest_}) {
    for (const Extreme& extreme : *end) {
      if (extreme.count > 0 && known.insert(extreme.value).second) covered += extreme.count;
    }
  }
  return covered == count() && known.size() <= values;
}

std::int64_t TagSurvey::long_step() const {
  std::uint64_t longer = count_ - 1;
  int bits = 0;
  while ((longer -= gaps_.at(bits)) * 100 > count_) ++bits;
  return std::int64_t{1} << bits;
}

/// Unlike a reservoir's, this sample is written in order, which with thousands of tags is far quicker.
void TagSurvey::halve_sample() {
  ++halvings_;
  const std::size_t half = sample_.size() / 2;
  for (std::size_t i = 0; i < half; ++i) sample_[i] = sample_[2 * i + scramble(count_ + i) % 2];
  sample_.resize(half);
}

std::vector<TagSurvey> survey(const BaselineRows& rows, const std::vector<std::vector<double>>& ignored) {
  const std::size_t tags = ignored.size();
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
      for (const double value : ignored[j]) {
        block.col(j).head(filled) = (block.col(j).head(filled) == value).select(NAN, block.col(j).head(filled));
      }
      for (Index i = 0; i < filled; ++i) {
        if (!std::isnan(block(i, j))) surveys[j].add(done + i, block(i, j), sample_size);
      }
    }
    done += std::exchange(filled, 0);
  });
  return surveys;
}

}  // namespace millwatch::sensors
