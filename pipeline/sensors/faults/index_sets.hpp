#pragma once

#include <algorithm>

#include "pipeline/core/algebra.hpp"

namespace millwatch::sensors::faults {

/// Of ascending lists.
inline Indices union_of(const Indices& some, const Indices& others) {
  Indices all;
  std::ranges::set_union(some, others, std::back_inserter(all));
  return all;
}

}  // namespace millwatch::sensors::faults
