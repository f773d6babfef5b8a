// The CPU's work on each pixel, a row at a time, with the widest SIMD instructions that the processor has.
#pragma once

#include <array>

#include "pipeline/images/sizer.hpp"
#include "pipeline/images/sizer/moments.hpp"

namespace millwatch::images::sizer {

/// Rows of features are read and written this far beyond their width.
inline constexpr int kFeatureSlack = 16;

template <class T>
using ThreeRows = std::array<const T*, 3>;
/// By row, then by feature.
using FeatureBand = std::array<ThreeRows<float>, 3>;

struct RowKernels {
  void (*grey)(const std::byte* pixels, const Raster& raster, int bits, int width, std::uint8_t* grey);
  void (*expose)(const std::uint8_t* grey, int width, int y, int dark_level, Exposure& exposure);
  /// Writes each feature less its pivot, and returns the largest range.
  int (*features)(const ThreeRows<std::uint8_t>& grey, int width, const std::array<float, 3>& pivots,
                  const std::array<float*, 3>& features);
  /// Sums each of the kTerms over the first row of the band.
  void (*terms)(const FeatureBand& band, int width, double* sums);
  /// Marks the pixels in the middle row whose score is above the threshold.
  void (*score)(const FeatureBand& band, int width, const ScoreFilter& filter, float threshold, std::uint8_t* mask);

  /// [1 2 1] in both directions.
  void (*smooth)(const ThreeRows<std::uint8_t>& grey, int width, std::int16_t* smooth);
  /// Adds `sign` times the pixels outside the mask to the sums and counts of their columns.
  void (*add_outside)(const std::int16_t* smooth, const std::uint8_t* mask, int width, int sign, int* sums,
                      int* counts);
  /// Takes the mean of its window from each pixel, or `fallback` if that has no count. The sums and counts run from
  /// kBackgroundReach before the row. Returns the sum of the contrast within the mask.
  int (*contrast)(const std::int16_t* smooth, const std::uint8_t* mask, int width, const unsigned* running_sums,
                  const unsigned* running_counts, int fallback, std::int16_t* contrast);
  /// Raises each peak to the contrast times the polarity.
  void (*raise_peaks)(const std::int16_t* contrast, int width, int polarity, std::int16_t* peaks);
  /// `peaks` are those of the columns, with a margin.
  void (*outline)(const std::int16_t* contrast, const std::int16_t* peaks, int width, int polarity, int least,
                  std::uint8_t* mask);
  /// Lowers the distances within the mask to one more than those of the row beside, and all others to 0.
  void (*approach)(const std::uint8_t* mask, const std::uint16_t* beside, int width, std::uint16_t* distances);
};

RowKernels row_kernels();

}  // namespace millwatch::images::sizer
