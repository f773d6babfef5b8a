#pragma once

#include <hwy/aligned_allocator.h>

#include "pipeline/images/sizer/plane.hpp"
#include "pipeline/images/sizer/rows.hpp"

namespace millwatch::images::sizer {

/// The first principal component of a frame's 27 variables. The features are worked out once for the fit and again for
/// the score, three rows at a time, so that they stay in the cache.
class Score {
 public:
  /// The frame must outlive this.
  Score(const RowKernels& kernels, const GreyPlane& grey);

  int max_range() const { return max_range_; }
  double lambda1() const { return lambda1_; }
  void mark_above(float threshold, MaskPlane& mask);

 private:
  /// The features of a row, or of the nearest one in the frame. They last while the rows asked for are within 2 of it.
  ThreeRows<float> row(int y);
  FeatureBand band(int top) { return {row(top), row(top + 1), row(top + 2)}; }
  void choose_pivots();
  Moments moments();
  void solve(const Moments& moments);

  const RowKernels& kernels_;
  const GreyPlane& grey_;
  hwy::AlignedFreeUniquePtr<float[]> ring_;
  /// The row in each third of the ring.
  std::array<int, 3> held_{-1, -1, -1};
  std::array<float, 3> pivots_{};
  int max_range_ = 0;
  double lambda1_ = 0;
  ScoreFilter filter_{};
};

}  // namespace millwatch::images::sizer
