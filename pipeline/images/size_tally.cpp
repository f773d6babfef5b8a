#include "pipeline/images/size_tally.hpp"

#include <algorithm>

namespace millwatch::images {
namespace {

constexpr double kClassesPerDoubling = 8;

int power_of(SizeTally::By by) { return by == SizeTally::By::kVolume ? 3 : 0; }
int class_of(double diameter) { return static_cast<int>(std::floor(kClassesPerDoubling * std::log2(diameter))); }

}  // namespace

double border_weight(int box_width, int box_height, int frame_width, int frame_height) {
  return 1.0 * frame_width * frame_height / ((frame_width - box_width - 1) * (frame_height - box_height - 1));
}

void SizeTally::Group::add(const Group& other) {
  *this = {count + other.count, weight + other.weight, std::min(least, other.least), std::max(most, other.most)};
}

void SizeTally::add(int area, double weight) {
  groups_[area].add({1, weight, weight, weight});
  ++count_;
}

void SizeTally::add(const SizeTally& other) {
  for (const auto& [area, group] : other.groups_) groups_[area].add(group);
  count_ += other.count_;
}

double SizeTally::moment(int power, const Scale& scale) const {
  double sum = 0;
  for (const auto& [area, group] : groups_) sum += group.weight * std::pow(scale.diameter(area), power);
  return sum;
}

/// In the order of diameter and then of weight, each particle sits at the middle of its own weight.
double SizeTally::percentile(double share, By by, const Scale& scale) const {
  const double wanted = share * moment(power_of(by), scale);
  double before = 0;
  double last_place = 0;
  double last_diameter = scale.diameter(groups_.begin()->first);
  for (const auto& [area, group] : groups_) {
    const double diameter = scale.diameter(area);
    const double factor = std::pow(diameter, power_of(by));
    if (const double place = before + factor * group.least / 2; wanted <= place) {
      return std::lerp(last_diameter, diameter, (wanted - last_place) / (place - last_place));
    }
    before += factor * group.weight;
    last_place = before - factor * group.most / 2;
    last_diameter = diameter;
    if (wanted <= last_place) break;
  }
  return last_diameter;
}

v1::Distribution SizeTally::describe(std::uint64_t frames, const Scale& scale) const {
  v1::Distribution out;
  out.set_frames(frames);
  out.set_count(count_);
  out.set_unit(scale.unit);
  if (count_ == 0) return out;
  out.set_d1_0(moment(1, scale) / moment(0, scale));
  out.set_d3_2(moment(3, scale) / moment(2, scale));
  out.set_d4_3(moment(4, scale) / moment(3, scale));

  const int first = class_of(scale.diameter(groups_.begin()->first));
  const int classes = class_of(scale.diameter(groups_.rbegin()->first)) + 1 - first;
  for (int edge = 0; edge <= classes; ++edge) out.add_edges(std::exp2((first + edge) / kClassesPerDoubling));
  for (const By by : {By::kNumber, By::kVolume}) {
    v1::Distribution::Weighted& weighted = by == By::kNumber ? *out.mutable_by_number() : *out.mutable_by_volume();
    weighted.set_d10(percentile(0.1, by, scale));
    weighted.set_d50(percentile(0.5, by, scale));
    weighted.set_d90(percentile(0.9, by, scale));
    weighted.set_span((weighted.d90() - weighted.d10()) / weighted.d50());
    auto& shares = *weighted.mutable_shares();
    shares.Resize(classes, 0);
    const double total = moment(power_of(by), scale);
    for (const auto& [area, group] : groups_) {
      const double diameter = scale.diameter(area);
      shares[class_of(diameter) - first] += group.weight * std::pow(diameter, power_of(by)) / total;
    }
  }
  return out;
}

}  // namespace millwatch::images
