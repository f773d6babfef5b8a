#include "pipeline/sensors/faults/lasting_tags.hpp"

#include <algorithm>

namespace millwatch::sensors::faults {
namespace {

/// Each costs a score at every look.
constexpr std::size_t kMostTags = 32;
constexpr int kLooks = 3;
constexpr double kMendedWeight = 0.25;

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

bool LastingTags::review(const std::function<std::optional<double>(Index)>& weigh, Occasion occasion) {
  for (Lasting& lasting : tags_) {
    const std::optional<double> weight = weigh(lasting.tag);
    const bool is_known = weight && !lasting.weights.empty();
    const double usual = is_known ? quantile(lasting.weights) : 0;
    const bool mended = is_known && *weight < kMendedWeight * usual;
    const bool still_mended = mended && lasting.unlike_looks > 0;
    // A healthy tag that is no longer left out shows the error of its twin far more clearly.
    if (occasion == Occasion::kAfterForgetting && !lasting.worse && !still_mended) {
      lasting = {lasting.tag};
      if (weight) lasting.weights.push_back(*weight);
      continue;
    }
    lasting.worse = is_known && *weight > kWorseScore * usual;
    if (!weight || occasion == Occasion::kRow) continue;
    lasting.unlike_looks = lasting.worse || mended ? lasting.unlike_looks + 1 : 0;
    if (lasting.weights.size() < kLooks) lasting.weights.push_back(*weight);
  }
  const auto gone = std::ranges::find_if(tags_, [](const Lasting& lasting) { return lasting.unlike_looks >= kLooks; });
  if (gone == tags_.end()) return false;
  tags_.erase(gone);
  return true;
}

}  // namespace millwatch::sensors::faults
