#pragma once

#include "pipeline/images/sizer/plane.hpp"
#include "pipeline/images/sizer/rows.hpp"

namespace millwatch::images::sizer {

/// Finds the pixels that stand out from the background around them.
class Contrast {
 public:
  /// Replaces a mask of all that is no background with one of those pixels. Returns the polarity, which is the one
  /// given unless that is 0. If the mask leaves no background, it returns 0 and changes nothing.
  int refine(const RowKernels& kernels, const GreyPlane& grey, int polarity, MaskPlane& mask);

 private:
  /// Returns the sum of the contrast within the mask.
  std::int64_t subtract_background(const RowKernels& kernels, const MaskPlane& mask, int fallback);
  int noise(const MaskPlane& mask, std::int64_t outside) const;

  Plane<std::int16_t> smooth_;
  Plane<std::int16_t> contrast_;
};

}  // namespace millwatch::images::sizer
