#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pipeline/acoustic/kernels/surface.hpp"

namespace millwatch::acoustic {

/// Holds each of many bursts against all others. A matrix is square and exactly symmetric, row by row. The caller may
/// change it, and it is valid until the next call.
class Comparer {
 public:
  virtual ~Comparer() = default;

  /// For each point, the others that are nearer than `radius`.
  virtual std::vector<int> neighbours(std::span<const Point> points, Surface surface, double radius) = 0;
  virtual std::span<float> separations(std::span<const Point> points, Surface surface) = 0;

  /// Takes a copy of spectra of `bins` values each.
  virtual void load(std::span<const float* const> spectra, int bins) = 0;
  /// Of those: `weight` times the sum of the absolute differences.
  virtual std::span<float> dissimilarities(float weight) = 0;
};

std::unique_ptr<Comparer> cpu_comparer();

}  // namespace millwatch::acoustic
