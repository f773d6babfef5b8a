#pragma once

#include "pipeline/sensors/baseline/row_sample.hpp"
#include "pipeline/sensors/baseline/training.hpp"

namespace millwatch::sensors::faults {

/// The operating states that share a model. Most are alone; but a coarse tag makes "states" that the plant flips
/// between every few rows, and a model of each would take that tag's next step for a fault.
std::vector<Indices> group_states(const RowSample& sample, const Training& training);

/// The micro-clusters of a group.
Indices clusters_of(const Indices& group, const Training& training);

/// A row for each group.
Table centres_of(const std::vector<Indices>& groups, const Training& training);

/// Squared, without the tags that a row lacks. It has a row for each centre, and a column for each row.
Table distances_to(const Table& centres, const Samples& rows);

}  // namespace millwatch::sensors::faults
