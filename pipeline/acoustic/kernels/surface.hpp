#pragma once

#include <cmath>

#include "pipeline/core/portable.hpp"

namespace millwatch::acoustic {

/// In metres. On a line, y is 0; on a cylinder, x goes round the shell.
struct Point {
  double x = 0;
  double y = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(x, y);
  }
};

/// A plane, or with a circumference a cylinder's shell, on which x is from 0 up to that.
struct Surface {
  double circumference = 0;

  /// The shorter way from one x to another.
  MILLWATCH_PORTABLE double across(double from, double to) const {
    const double way = to - from;
    if (circumference == 0 || 2 * fabs(way) <= circumference) return way;
    return way > 0 ? way - circumference : way + circumference;
  }
  MILLWATCH_PORTABLE double wrap(double x) const {
    if (circumference == 0) return x;
    const double wrapped = x - circumference * floor(x / circumference);
    return wrapped < circumference ? wrapped : 0;
  }
  MILLWATCH_PORTABLE double squared_distance(Point a, Point b) const {
    const double dx = across(a.x, b.x);
    return dx * dx + (a.y - b.y) * (a.y - b.y);
  }
  MILLWATCH_PORTABLE double distance(Point a, Point b) const { return sqrt(squared_distance(a, b)); }
};

}  // namespace millwatch::acoustic
