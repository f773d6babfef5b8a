#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/core/backend.hpp"
#include "pipeline/sensors/birch.hpp"

namespace millwatch::test {

/// Rows of a plant whose state centres are about 4 sigma apart in each tag. `states` gives each row's state, 0 to 4.
/// Eight factors carry `factor_share` of the variance within a state, and noise the rest.
std::vector<float> plant_rows(std::span<const int> states, int tags, std::uint64_t seed = 0, double factor_share = 0.9);

enum class Order { kMixed, kInTurn };

/// One of four equally likely states for each row.
std::vector<int> four_states(std::size_t rows, Order order = Order::kMixed, std::uint64_t seed = 0);

sensors::MicroClusters summarise(Kernels& kernels, const sensors::BirchShape& shape, std::span<const float> rows);

/// Root mean square, over rows and tags, of the distance to the row's own micro-cluster mean.
double spread(const sensors::MicroClusters& nodes);

/// How far the nodes are from holding exactly these rows: the worst error of a tag's mean or standard deviation,
/// relative to that deviation. Infinite if the count is wrong or a node is empty.
double conservation_error(const sensors::MicroClusters& nodes, std::span<const float> rows, int tags);
inline constexpr double kConserved = 1e-8;

}  // namespace millwatch::test
