#pragma once

#include <stdexcept>
#include <string>

#include "pipeline/core/errors.hpp"
#include "pipeline/sensors/birch.hpp"

namespace millwatch::sensors::birch {

inline BirchShape checked(const BirchShape& shape) {
  if (shape.tags < 1 || shape.tags > kMaxTags || shape.budget < kMinMicroClusters || shape.budget > kMaxMicroClusters ||
      shape.max_rows < 0) {
    throw std::invalid_argument("BIRCH cannot summarise " + std::to_string(shape.tags) + " tags in " +
                                std::to_string(shape.budget) + " micro-clusters");
  }
  return shape;
}

inline std::size_t whole_rows(std::span<const float> values, int tags) {
  if (values.size() % tags != 0) throw std::invalid_argument("BIRCH takes whole rows only");
  return values.size() / tags;
}

inline void check_fits(const BirchState& state, const BirchShape& shape) {
  const auto& [count, mean, squares] = state.nodes;
  const std::size_t tags = shape.tags;
  const bool sizes_fit = count.size() <= static_cast<std::size_t>(shape.budget) && mean.size() == count.size() * tags &&
                         squares.size() == mean.size() && state.waiting.size() % tags == 0;
  if (!sizes_fit) {
    throw InputError("the saved summary is not one of " + std::to_string(shape.tags) + " tags in at most " +
                     std::to_string(shape.budget) + " micro-clusters");
  }
}

}  // namespace millwatch::sensors::birch
