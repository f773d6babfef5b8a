#pragma once

#include "pipeline/images/sizer/regions.hpp"
#include "pipeline/images/sizer/rows.hpp"

namespace millwatch::images::sizer {

/// Cuts a mask at its necks, so that particles that touch come apart.
class Basins {
 public:
  /// Takes the mask's runs, and leaves runs with a region for each basin. `parents` is scratch.
  void split(const RowKernels& kernels, const MaskPlane& mask, Plane<int>& parents, std::vector<Run>& runs);

 private:
  /// Where two basins touch. Pixels and peaks are numbered as they lie in `depths_`, margin included.
  struct Pass {
    int a;
    int b;
    unsigned depth;
  };

  void measure_depths(const RowKernels& kernels, const MaskPlane& mask, const std::vector<Run>& runs);
  void measure_run(const Run& run);
  void climb(const std::vector<Run>& runs, int* parents) const;
  void find_passes(const std::vector<Run>& runs, int* parents);
  bool merge(int* parents);

  /// To the nearest pixel of the same column that is outside the mask.
  Plane<std::uint16_t> column_distances_;
  /// The squared distance to the nearest of all.
  Plane<unsigned> depths_;
  /// The columns that are nearest somewhere in a run, each with the first pixel for which it is.
  std::vector<std::pair<int, int>> envelope_;
  std::vector<Pass> passes_;
};

}  // namespace millwatch::images::sizer
