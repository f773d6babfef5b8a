#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include "pipeline/acoustic/kernels/scanner.hpp"

namespace millwatch::acoustic {

/// Follows a channel's offset and noise through stretches of a recording. Each stretch gives the median of its
/// segments, which bursts barely move. Of the noise, the lowest of the last few counts, so that even a long burst does
/// not deafen the channel.
class NoiseFloor {
 public:
  struct Estimate {
    /// The standard deviation.
    double noise = 0;
    /// To be added to the offset.
    double shift = 0;
  };

  void add(const SegmentNote& segment) {
    if (!segment.alive) return;
    means_.push_back(segment.mean);
    powers_.push_back(segment.power);
  }

  /// None if the channel was dead throughout the stretch.
  std::optional<Estimate> end_stretch(bool may_shift) {
    if (powers_.empty()) return std::nullopt;
    levels_.push_back(median(means_));
    if (levels_.size() > kStretches) levels_.pop_front();
    // Only as far as all of the last stretches agree, or it would chase a slow vibration, and out of phase.
    const auto [lowest, highest] = std::ranges::minmax(levels_);
    float shift = may_shift && levels_.size() == kStretches ? std::clamp(0.0F, lowest, highest) : 0;
    // An offset that is well within the noise stays as it is.
    if (5 * shift * shift <= median(powers_)) shift = 0;
    for (float& level : levels_) level -= shift;
    for (std::size_t i = 0; i < powers_.size(); ++i)
      powers_[i] = std::max(powers_[i] + shift * (shift - 2 * means_[i]), kRounding * powers_[i]);
    medians_.push_back(median(powers_));
    if (medians_.size() > kStretches) medians_.pop_front();
    means_.clear();
    powers_.clear();
    return Estimate{std::sqrt(std::ranges::min(medians_)), shift};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(means_, powers_, levels_, medians_);
  }

 private:
  static constexpr std::size_t kStretches = 10;
  static constexpr float kRounding = 1e-4F;

  static float median(std::vector<float> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
  }

  /// Of this stretch's segments.
  std::vector<float> means_;
  std::vector<float> powers_;
  /// The medians of those in the last stretches.
  std::deque<float> levels_;
  std::deque<float> medians_;
};

}  // namespace millwatch::acoustic
