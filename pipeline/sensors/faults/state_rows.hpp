#pragma once

#include "pipeline/sensors/baseline/row_sample.hpp"
#include "pipeline/sensors/faults/gauge.hpp"

namespace millwatch::sensors::faults {

/// The rows of the sample that one model is fitted on.
struct Members {
  /// Ascending.
  Indices rows;
  Column weights;
  Recipe recipe;
  /// Those of them that it will judge. The others belong to a rare state.
  Indices own;
  /// Another state's covariance, which is added to theirs.
  std::optional<Scatter> loan;

  /// On all but those from place `first` up to `last`.
  Ellipsoid fit(const RowSample& sample, Index first = 0, Index last = 0) const;
};

/// Of these rows against one model.
std::vector<double> scores_of(const Ellipsoid& model, const RowSample& sample, std::span<const Index> rows,
                              Gauge& gauge);

/// Sorts the sample into the states, without its spikes and ramps. With several states, one more entry follows for the
/// ramps' model: it has the ramps at half of the weight, and each state at an equal share of the rest.
/// A rare state is often an upset or a move of setpoints, which shows how far the tags can range in its neighbour. So
/// its rows go into the nearest other state's model too.
std::vector<Members> sort_rows(const RowSample& sample, const Table& centres, const Indices& rare,
                               std::optional<double> pca, Gauge& gauge);

}  // namespace millwatch::sensors::faults
