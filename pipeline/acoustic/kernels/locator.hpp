#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pipeline/acoustic/kernels/surface.hpp"

namespace millwatch::acoustic {

/// A burst's arrival at one sensor.
struct Arrival {
  Point sensor;
  /// The sensor's distance from the surface.
  double height = 0;
  /// How much further the wave had gone than at the first arrival.
  double path = 0;
};

struct Search {
  Surface surface;
  /// The corners of the box. For a line both have y = 0, and on a cylinder x is from 0 to the circumference.
  Point low;
  Point high;
  double step = 0.005;
  /// The largest residual of a position that fits.
  double gate = 0.005;
};

struct Fix {
  Point position;
  double residual = 0;
  bool on_edge = false;
  /// It fits, but so does a place that is over ten gates away.
  bool ambiguous = false;
};

/// Finds the positions that explain arrivals best, as docs/acoustic-method.md defines them.
class Locator {
 public:
  virtual ~Locator() = default;
  /// Burst i has the arrivals from starts[i] up to starts[i + 1], which are at least two.
  virtual std::vector<Fix> locate(const Search& search, std::span<const Arrival> arrivals,
                                  std::span<const int> starts) = 0;
};

std::unique_ptr<Locator> cpu_locator();

}  // namespace millwatch::acoustic
