#include "pipeline/sensors/faults/lasting_tags.hpp"

#include <algorithm>

#include "pipeline/alarms/alarm_board.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Each costs a score at every look.
constexpr std::size_t kMostTags = 32;
constexpr int kLooks = 3;
/// A weight goes with the square of the error.
constexpr double kWorseWeight = kWorse * kWorse;
constexpr double kMendedWeight = 0.25;

}  // namespace

Indices union_of(const Indices& some, const Indices& others) {
  Indices all;
  std::ranges::set_union(some, others, std::back_inserter(all));
  return all;
}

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
  std::erase_if(tags, [&](Index tag) { return !std::ranges::find(tags_, tag, &Lasting::tag)->excused; });
  return tags;
}

bool LastingTags::any_in_doubt() const { return !std::ranges::all_of(tags_, &Lasting::excused); }

void LastingTags::review(const std::function<std::optional<double>(Index)>& weigh, bool look) {
  for (Lasting& lasting : tags_) {
    const std::optional<double> weight = weigh(lasting.tag);
    if (!weight) continue;
    if (!lasting.weights.empty()) {
      const double usual = quantile(lasting.weights);
      lasting.excused = *weight > kMendedWeight * usual && *weight < kWorseWeight * usual;
    }
    if (!look) continue;
    if (lasting.weights.size() < kLooks) lasting.weights.push_back(*weight);
    lasting.unlike_looks = lasting.excused ? 0 : lasting.unlike_looks + 1;
  }
  std::erase_if(tags_, [](const Lasting& lasting) { return lasting.unlike_looks == kLooks; });
}

}  // namespace millwatch::sensors::faults
