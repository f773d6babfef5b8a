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

LastingTags::Likeness LastingTags::Lasting::likeness_at(double weight) const {
  if (weights.empty()) return Likeness::kAlike;
  const double usual = usual_of(weights);
  if (weight > kWorseScore * usual) return Likeness::kFarWorse;
  return weight < kMendedWeight * usual ? Likeness::kMended : Likeness::kAlike;
}

void LastingTags::Lasting::miss() {
  worse = false;
  // It may return with a new fault, which must not be learned as usual.
  if (!weights.empty()) weights.resize(kLooks, usual_of(weights));
}

void LastingTags::Lasting::see(double weight, bool look) {
  const Likeness likeness = likeness_at(weight);
  worse = likeness == Likeness::kFarWorse;
  last_weight = weight;
  if (!look) return;
  unlike_looks = likeness == Likeness::kAlike ? 0 : unlike_looks + 1;
  if (weights.size() < kLooks) weights.push_back(weight);
}

/// A healthy tag that is no longer left out shows the error of its twin far more clearly. So the looks at a tag still
/// count only if it is as unlike its past as it was before the other was forgotten.
void LastingTags::Lasting::see_again(double weight) {
  const Likeness likeness = likeness_at(weight);
  const bool goes_on = worse ? weight <= kWorseScore * last_weight : unlike_looks > 0 && likeness == Likeness::kMended;
  if (!goes_on) {
    *this = {tag, {weight}};
    return;
  }
  see(weight, false);
  if (likeness == Likeness::kAlike) unlike_looks = 0;
}

bool LastingTags::review(const std::function<std::optional<double>(Index)>& weigh, Occasion occasion) {
  for (Lasting& lasting : tags_) {
    const std::optional<double> weight = weigh(lasting.tag);
    if (!weight) {
      lasting.miss();
    } else if (occasion == Occasion::kAfterForgetting) {
      lasting.see_again(*weight);
    } else {
      lasting.see(*weight, occasion == Occasion::kLook);
    }
  }
  const auto gone = std::ranges::find_if(tags_, [](const Lasting& lasting) { return lasting.unlike_looks >= kLooks; });
  if (gone == tags_.end()) return false;
  tags_.erase(gone);
  return true;
}

}  // namespace millwatch::sensors::faults
