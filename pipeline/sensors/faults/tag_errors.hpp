#pragma once

#include <map>

#include "pipeline/sensors/faults/ellipsoid.hpp"

namespace millwatch::sensors::faults {

/// A row, and the model that it is held against.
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

/// Measures the map's tags, unless they are missing, and the worst other one. No tag that is off shifts the error of
/// another. Of two twins that differ, one is off and the other is unsure; the map's errors decide a tie.
TagErrors errors_of(std::map<Index, double> errors_so_far, const Sight& sight);

}  // namespace millwatch::sensors::faults
