#include "pipeline/sensors/faults/lasting_tags.hpp"

#include <algorithm>

namespace millwatch::sensors::faults {
namespace {

/// Each costs a score at every look.
constexpr std::size_t kMostTags = 32;
constexpr int kLooks = 3;
constexpr double kMendedWeight = 0.25;

double usual_of(std::vector<double> weights) { return quantile(weights); }

}  // namespace

void LastingTags::add(Index tag) {
  forget(tag);
  if (tags_.size() == kMostTags) tags_.erase(tags_.begin());
  tags_.push_back({tag});
}

void LastingTags::forget(Index tag) {
  std::erase_if(tags_, [&](const Lasting& lasting) { return lasting.tag == tag; });
}

Indices LastingTags::all() const {
  Indices tags(tags_.size());
  std::ranges::transform(tags_, tags.begin(), &Lasting::tag);
  std::ranges::sort(tags);
  return tags;
}

Indices LastingTags::excused() const {
  Indices tags = all();
  std::erase_if(tags, [&](Index tag) { return std::ranges::find(tags_, tag, &Lasting::tag)->worse; });
  return tags;
}

bool LastingTags::any_worse() const { return std::ranges::any_of(tags_, &Lasting::worse); }

bool LastingTags::Lasting::is_worse_at(double weight) const {
  return !weights.empty() && weight > kWorseScore * usual_of(weights);
}

bool LastingTags::Lasting::is_mended_at(double weight) const {
  return !weights.empty() && weight < kMendedWeight * usual_of(weights);
}

/// A healthy tag that is no longer left out shows the error of its twin far more clearly. So the looks at a tag go on
/// counting only if it is as unlike its past as it was before the other was forgotten.
bool LastingTags::Lasting::is_still_unlike_at(double weight) const {
  return worse ? weight <= kWorseScore * last_weight : unlike_looks > 0 && is_mended_at(weight);
}

bool LastingTags::review(const std::function<std::optional<double>(Index)>& weigh, Occasion occasion) {
  for (Lasting& lasting : tags_) {
    const std::optional<double> weight = weigh(lasting.tag);
    const bool goes_on = occasion != Occasion::kAfterForgetting || (weight && lasting.is_still_unlike_at(*weight));
    if (!goes_on) lasting = {lasting.tag};
    lasting.worse = weight && lasting.is_worse_at(*weight);
    lasting.last_weight = weight.value_or(0);
    if (!weight || occasion == Occasion::kRow) continue;
    lasting.unlike_looks = lasting.worse || lasting.is_mended_at(*weight) ? lasting.unlike_looks + 1 : 0;
    if (lasting.weights.size() < kLooks) lasting.weights.push_back(*weight);
  }
  const auto gone = std::ranges::find_if(tags_, [](const Lasting& lasting) { return lasting.unlike_looks >= kLooks; });
  if (gone == tags_.end()) return false;
  tags_.erase(gone);
  return true;
}

}  // namespace millwatch::sensors::faults
