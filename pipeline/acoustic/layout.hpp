#pragma once

#include <map>

#include "pipeline/acoustic/kernels/locator.hpp"
#include "pipeline/core/settings.hpp"

namespace millwatch::acoustic {

inline constexpr int kMostChannels = 128;

enum class Geometry { kPlane, kLine, kCylinder };

struct Sensor {
  Point place;
  /// Its distance from the surface.
  double height = 0;
};

/// Where the sensors are, and where sources are looked for.
struct Layout {
  /// The figures of the `sensors` setting are the channel, x, y and z of each. Throws InputError if no position could
  /// be trusted with them.
  explicit Layout(const Settings& settings);

  /// The channels that an event takes.
  int least() const { return geometry == Geometry::kLine ? 2 : 3; }
  /// "x = 1.204 m, y = 0.800 m".
  std::string describe(Point point) const;

  Geometry geometry = Geometry::kPlane;
  /// By channel, without the excluded ones. It is empty without a table.
  std::map<int, Sensor> sensors;
  double speed = 0;
  /// The largest distance of two sensors.
  double span = 0;
  /// The width and height of the part of the box that the structure is sure to fill: that between the sensors.
  Point extent;
  Search search;
};

}  // namespace millwatch::acoustic
