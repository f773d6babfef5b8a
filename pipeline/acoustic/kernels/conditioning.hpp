#pragma once

#include "pipeline/acoustic/kernels/simd.hpp"

// Conditioning on the CPU.
namespace millwatch::acoustic {

/// Fills x from as many raw samples, and takes the filter past them.
Extremes condition(const std::byte* raw, SampleType type, double offset, const HighPass& high_pass, FilterState& filter,
                   std::span<float> x);

/// What the first samples of a trace tell of it.
struct Opening {
  double offset = 0;
  double noise = 0;
};
Opening measure_opening(const Traces& traces, int trace, const Conditioning& conditioning);

}  // namespace millwatch::acoustic
