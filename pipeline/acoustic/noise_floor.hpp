#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "pipeline/acoustic/kernels/scanner.hpp"

namespace millwatch::acoustic {

/// Follows a channel's noise through stretches of a recording. Each stretch gives the median of its segments, which
/// bursts barely move, and the lowest of the last few counts, so that even a long burst does not deafen the channel.
class NoiseFloor {
 public:
  void add(const SegmentNote& segment) {
    if (segment.alive) powers_.push_back(segment.power);
  }

  /// The standard deviation, or none if the channel was dead throughout the stretch.
  std::optional<double> end_stretch() {
    if (powers_.empty()) return std::nullopt;
    const auto median = powers_.begin() + std::ssize(powers_) / 2;
    std::ranges::nth_element(powers_, median);
    medians_.push_back(*median);
    powers_.clear();
    if (medians_.size() > kStretches) medians_.pop_front();
    return std::sqrt(std::ranges::min(medians_));
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(powers_, medians_);
  }

 private:
  static constexpr std::size_t kStretches = 10;

  std::vector<float> powers_;
  std::deque<float> medians_;
};

}  // namespace millwatch::acoustic
