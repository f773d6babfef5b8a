#include "pipeline/sensors/faults/lasting_tags.hpp"

#include <algorithm>

#include "pipeline/alarms/alarm_board.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Each adds work at every look.
constexpr std::size_t kMostTags = 32;
constexpr double kLullShare = 0.5;
/// A fault that has returned after a lull is waited for this many times as long.
constexpr std::int64_t kBackOff = 4;

}  // namespace

void LastingTags::Course::see(const TagError& error) {
  if (error.least() > kLullShare * usual) {
    patience = std::max(patience, kBackOff * lull);
    lull = 0;
    lull_peak = 0;
  } else if (error.healthy || error.most() < kLullShare * usual) {
    ++lull;
    lull_peak = std::max(lull_peak, error.least());
  }
}

void LastingTags::Course::settle() {
  if (lull >= patience) *this = {.usual = lull_peak, .patience = patience};
}

bool LastingTags::Lasting::is_worse(const TagErrors& errors) const {
  return errors.contains(tag) && errors.at(tag).least() > kWorse * course.usual;
}

void LastingTags::add(Index tag) {
  if (named_[tag].usual == 0) return;
  std::erase_if(tags_, [&](const Lasting& lasting) { return lasting.tag == tag; });
  if (tags_.size() == kMostTags) tags_.erase(tags_.begin());
  tags_.push_back({tag, named_[tag]});
}

void LastingTags::forget(Index tag) {
  std::erase_if(tags_, [&](const Lasting& lasting) { return lasting.tag == tag; });
  named_.erase(tag);
}

Indices LastingTags::excused() const {
  Indices tags;
  for (const Lasting& lasting : tags_) {
    if (lasting.excused) tags.push_back(lasting.tag);
  }
  std::ranges::sort(tags);
  return tags;
}

bool LastingTags::all_excused() const { return std::ranges::all_of(tags_, &Lasting::excused); }

void LastingTags::review(const Sight& sight, const Indices& named, bool look) {
  if (!look && tags_.empty()) return;
  std::map<Index, double> usual;
  for (const Lasting& lasting : tags_) usual[lasting.tag] = lasting.course.usual;
  for (const Index tag : named) usual.try_emplace(tag, named_.contains(tag) ? named_.at(tag).usual : 0);
  const TagErrors errors = errors_of(std::move(usual), sight);
  if (look) look_at(errors, named);
  // One that is not off may be the twin of one that is, and would explain that away.
  for (Lasting& lasting : tags_)
    lasting.excused =
        !errors.contains(lasting.tag) || (errors.at(lasting.tag).least() > 0 && !lasting.is_worse(errors));
}

void LastingTags::look_at(const TagErrors& errors, const Indices& named) {
  std::erase_if(named_, [&](const auto& entry) { return !std::ranges::binary_search(named, entry.first); });
  for (const Index tag : named) {
    if (!errors.contains(tag)) continue;
    Course& course = named_[tag];
    course.see(errors.at(tag));
    course.usual = std::max(course.usual, errors.at(tag).least());
  }
  for (Lasting& lasting : tags_) {
    if (!errors.contains(lasting.tag)) continue;
    lasting.worse_looks = lasting.is_worse(errors) ? lasting.worse_looks + 1 : 0;
    lasting.course.see(errors.at(lasting.tag));
    lasting.course.settle();
  }
  std::erase_if(tags_,
                [](const Lasting& lasting) { return lasting.worse_looks >= kLooks || lasting.course.usual == 0; });
}

}  // namespace millwatch::sensors::faults
