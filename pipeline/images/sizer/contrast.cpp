#include "pipeline/images/sizer/contrast.hpp"

#include <cstdlib>
#include <numeric>

#include "pipeline/images/sizer/scheme.hpp"

namespace millwatch::images::sizer {

int Contrast::refine(const RowKernels& kernels, const GreyPlane& grey, int polarity, MaskPlane& mask) {
  const int width = grey.width();
  smooth_.resize(width, grey.height());
  contrast_.resize(width, grey.height());
  std::vector<int> sums(width);
  std::vector<int> counts(width);
  for (int y = 0; y < grey.height(); ++y) {
    kernels.smooth({grey.clamped(y - 1), grey[y], grey.clamped(y + 1)}, width, smooth_[y]);
    kernels.add_outside(smooth_[y], mask[y], width, 1, sums.data(), counts.data());
  }
  const auto total = [](const std::vector<int>& parts) { return std::accumulate(parts.begin(), parts.end(), 0LL); };
  const std::int64_t outside = total(counts);
  if (outside == 0) return 0;

  const std::int64_t within = subtract_background(kernels, mask, static_cast<int>(total(sums) / outside));
  if (polarity == 0) polarity = within >= 0 ? 1 : -1;
  const int least = least_contrast(noise(mask, outside));
  std::vector<std::int16_t> padded(width + 2 * kPeakReach);
  std::int16_t* peaks = &padded[kPeakReach];
  for (int y = 0; y < grey.height(); ++y) {
    std::ranges::fill(padded, 0);
    for (int dy = -kPeakReach; dy <= kPeakReach; ++dy)
      kernels.raise_peaks(contrast_.clamped(y + dy), width, polarity, peaks);
    kernels.outline(contrast_[y], peaks, width, polarity, least, mask[y]);
  }
  return polarity;
}

std::int64_t Contrast::subtract_background(const RowKernels& kernels, const MaskPlane& mask, int fallback) {
  constexpr int kReach = kBackgroundReach;
  const int width = mask.width();
  // Of the columns, over the rows in reach. The zeros beyond both ends cut the window at the frame's edge.
  std::vector<int> sums(width + 2 * kReach + 1);
  std::vector<int> counts(sums.size());
  std::vector<unsigned> running_sums(sums.size());
  std::vector<unsigned> running_counts(sums.size());
  const auto add_row = [&](int y, int sign) {
    if (y >= 0 && y < mask.height())
      kernels.add_outside(smooth_[y], mask[y], width, sign, &sums[kReach + 1], &counts[kReach + 1]);
  };
  for (int y = 0; y < kReach; ++y) add_row(y, 1);
  std::int64_t within = 0;
  for (int y = 0; y < mask.height(); ++y) {
    add_row(y + kReach, 1);
    add_row(y - kReach - 1, -1);
    // They may wrap around, which leaves their differences right.
    for (unsigned x = 0, sum = 0, count = 0; x < sums.size(); ++x) {
      running_sums[x] = sum += sums[x];
      running_counts[x] = count += counts[x];
    }
    within += kernels.contrast(smooth_[y], mask[y], width, running_sums.data(), running_counts.data(), fallback,
                               contrast_[y]);
  }
  return within;
}

int Contrast::noise(const MaskPlane& mask, std::int64_t outside) const {
  std::vector<int> histogram(kContrastLevels);
  const std::int16_t* contrast = contrast_[0];
  const std::uint8_t* masked = mask[0];
  for (int i = 0, pixels = mask.width() * mask.height(); i < pixels; ++i)
    histogram[std::abs(contrast[i])] += 1 - masked[i];
  int median = 0;
  for (std::int64_t below = histogram[0]; below <= (outside - 1) / 2; below += histogram[median]) ++median;
  return median;
}

}  // namespace millwatch::images::sizer
