#pragma once

#include "pipeline/acoustic/kernels/scanner.hpp"
#include "pipeline/acoustic/kernels/surface.hpp"

namespace millwatch::acoustic {

struct Extremes {
  float lowest = INFINITY;
  float highest = -INFINITY;
};

/// Spectra are compared in tiles of so many by so many, and in slices of so many bins.
inline constexpr int kTileRows = 4;
inline constexpr int kTileColumns = 2;
inline constexpr int kSlice = 512;

/// The CPU kernels' inner loops, for the widest instructions that this processor has.
struct Loops {
  /// x = raw - offset. Returns the extremes of the raw samples.
  Extremes (*convert)(const std::byte* raw, SampleType type, int count, double offset, float* x);
  /// The first index with |x| > level, or -1.
  int (*first_over)(const float* x, int count, float level);
  /// Without `peak_at`. x[-1] must be there.
  Sums (*sums)(const float* x, int count, float threshold);
  float (*total)(const float* x, int count);

  int (*count_near)(const double* x, const double* y, int count, Point point, Surface surface, double radius);
  void (*separations)(const double* x, const double* y, int count, Point point, Surface surface, float* distances);
  /// Adds to `sums` those of the absolute differences. The slices in `a` and `b` are `stride` apart, as are the rows of
  /// `sums` by `sums_stride`. `bins` is a multiple of 16.
  void (*compare)(const float* a, const float* b, std::size_t stride, int bins, float* sums, std::size_t sums_stride);
  /// The first index of the lowest of values + penalties.
  int (*nearest)(const float* values, const float* penalties, int count);
  /// Makes each distance in `a` its mean with that in `b`. Rounding or not, the mean is above the lesser of the two
  /// unless they are equal, which a chain of nearest neighbours relies on.
  void (*blend)(float* a, const float* b, int count, double share_of_b);
};

Loops best_loops();

}  // namespace millwatch::acoustic
