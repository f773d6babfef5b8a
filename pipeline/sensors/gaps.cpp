#include "pipeline/sensors/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace millwatch::sensors {

Patience full_patience(const std::vector<ScaledTag>& tags) {
  Patience patience(tags.size());
  std::ranges::transform(tags, patience.begin(), &ScaledTag::hold);
  return patience;
}

void Gaps::take(const RowBlock& block, const Patience& patience, const Indices& hidden, bool believe_frozen) {
  const std::uint32_t also_new = believe_frozen ? kFrozenAge : 0;
  tags_ = patience.size();
  const bool as_they_are = block.oldest == 0 && hidden.empty();
  const std::span<float> copy = memory_.take(as_they_are ? 0 : block.values.size());
  times_.clear();
  for (std::size_t i = 0; i < block.times.size(); ++i) {
    const auto values = block.values.subspan(i * tags_, tags_);
    const auto ages = block.ages.subspan(i * tags_, tags_);
    const bool follows = std::exchange(next_, block.times[i] + interval_) == block.times[i];
    const std::uint32_t unbroken = unbroken_ = follows ? std::min(unbroken_, kFrozenAge - 2) + 1 : 0;
    if (!as_they_are && std::ranges::find(ages, 0U) == ages.end()) continue;
    times_.push_back(block.times[i]);
    if (as_they_are) continue;
    const std::span<float> out = copy.subspan((times_.size() - 1) * tags_, tags_);
    for (std::size_t j = 0; j < out.size(); ++j) {
      const float value = values[j];  // read either way, so that the loop is vectorised
      const std::uint32_t age = ages[j] == also_new ? 0 : ages[j];
      out[j] = age <= std::min(patience[j], unbroken) ? value : NAN;
    }
    for (const Index j : hidden) out[j] = NAN;
    if (std::ranges::all_of(out, [](float value) { return std::isnan(value); })) times_.pop_back();
  }
  values_ = as_they_are ? block.values : copy.first(times_.size() * tags_);
}

std::span<float> Gaps::values_to_change() {
  const std::span<float> own = memory_.take(values_.size());
  if (own.data() != values_.data()) std::ranges::copy(values_, own.begin());
  values_ = own;
  return own;
}

Indices dropped_tags(const Scaling& scaling, const SensorConfig& config) {
  Indices dropped;
  for (Index j = 0; j < std::ssize(scaling.tags); ++j) {
    if (!config.watches(scaling.tags[j].name)) dropped.push_back(j);
  }
  return dropped;
}

void find_gaps(std::span<const float> row, Indices& gaps) {
  gaps.clear();
  int left = 0;
  for (const float value : row) left += std::isnan(value) ? 1 : 0;
  for (Index j = 0; std::ssize(gaps) < left; ++j) {
    if (std::isnan(row[j])) gaps.push_back(j);
  }
}

}  // namespace millwatch::sensors
