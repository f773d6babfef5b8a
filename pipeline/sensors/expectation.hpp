#pragma once

#include "pipeline/core/algebra.hpp"

namespace millwatch::sensors {

/// The healthy scaled rows of one operating state. In z = (x - centre) * unit, they have `variance` along the axes,
/// and 1 in any direction that is left.
struct Normal {
  Row centre;
  Row unit;
  /// A unit column each.
  Matrix axes;
  Row variance;
};

/// For each row and each of some tags, in scaled units. A row that has too few other values gets NaN.
struct Expectation {
  /// Given the row's other tags, and the standard deviation that they leave.
  Table value;
  Table sd;
  /// The same, given only the row's state.
  Table usual;
  Table usual_sd;
};

/// What the other tags make of the `hidden` ones, which sway nothing. NaN is a missing value. A row between two
/// states, as on a ramp or in the mean of an hour with both, gets a mixture.
Expectation expect(const std::vector<Normal>& states, const Table& rows, const Indices& hidden);

}  // namespace millwatch::sensors
