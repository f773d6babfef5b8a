#pragma once

#include "pipeline/images/sizer.hpp"
#include "pipeline/images/sizer/plane.hpp"

namespace millwatch::images::sizer {

/// Pixels that follow each other in a row, from `start` up to `end`.
struct Run {
  std::int16_t y;
  std::int16_t start;
  std::int16_t end;
  /// The number of its region's first run.
  int region;
};

/// Row by row, each as a region of its own.
void find_runs(const MaskPlane& mask, std::uint8_t value, std::vector<Run>& runs);
/// Puts runs that touch into one region.
void connect(std::vector<Run>& runs, bool across_corners);
/// Adds to the mask all that it encloses.
void fill_holes(MaskPlane& mask, std::vector<Run>& scratch);

/// Lists the regions that are large enough and clear of the border. `labels` is scratch, of the mask's size.
void tabulate(const std::vector<Run>& runs, const MaskPlane& mask, const Recipe& recipe, Plane<int>& labels,
              Measurement& out);

/// Follows `parent(node)` to the node that is its own, and shortens the way.
template <class Parent>
int root_of(int node, Parent parent) {
  while (parent(node) != node) node = parent(node) = parent(parent(node));
  return node;
}

}  // namespace millwatch::images::sizer
