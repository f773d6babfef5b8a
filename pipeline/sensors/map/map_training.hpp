#pragma once

#include "pipeline/sensors/map/som.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors::map {

struct MapPlan {
  int side = 0;
  int epochs = 0;
  bool online = false;
};

/// The radius falls evenly in proportion, from half of the side to 0.9 units; and the rate from 0.5 to 0.01.
std::vector<SomEpoch> schedule(const MapPlan& plan);

/// Spread over the plane in which the rows vary most, so that the result owes nothing to chance.
SomGrid first_grid(const Samples& rows, int side);

/// From first_grid(). The rows have no gaps. It leaves the result loaded.
SomGrid train_map(Som& som, const Samples& rows, const MapPlan& plan);

struct MapQuality {
  MapQuality(Som& som, const SomGrid& grid, const Samples& rows);

  std::vector<std::uint32_t> hits;
  double quantisation_error = 0;
  double topographic_error = 0;
};

/// Each unit's mean Manhattan distance to the up to four that are beside it.
std::vector<float> u_matrix(const SomGrid& grid);

/// A row for each tag, and a column for each unit.
inline Samples::ConstMapType planes_of(const SomGrid& grid) { return {grid.weights.data(), grid.tags(), grid.units()}; }

}  // namespace millwatch::sensors::map
