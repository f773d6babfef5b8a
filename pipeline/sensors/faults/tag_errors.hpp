#pragma once

#include <map>

#include "pipeline/sensors/faults/ellipsoid.hpp"

namespace millwatch::sensors::faults {

struct Sight {
  const Ellipsoid& model;
  std::span<const float> row;
  /// Ascending.
  const Indices& missing;
};

/// How far a tag is from the value that the others make likeliest.
struct TagError {
  /// The bounds of the true error, for its noise.
  double least() const;
  double most() const;

  double size = 0;
  /// The standard deviation, which is far larger without a twin.
  double noise = 0;
  /// Whether it is within that, and not just for the lack of a twin.
  bool healthy = false;
};

using TagErrors = std::map<Index, TagError>;

/// Of those of these tags that the row has, and of the worst other one. Those that are off shift the error of no other.
/// Of two twins that differ, one is off, and the other's error is then unsure; if either could be, it is the one whose
/// error so far is the larger.
TagErrors errors_of(std::map<Index, double> errors_so_far, const Sight& sight);

}  // namespace millwatch::sensors::faults
