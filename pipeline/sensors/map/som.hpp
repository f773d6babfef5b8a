#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace millwatch::sensors {

inline constexpr int kLongestMapSide = 64;
/// Training sums are whole multiples of 1 / this, so that their order does not matter.
inline constexpr float kMapSumScale = 1 << 24;

/// A rectangular grid of weight vectors. Unit y * width + x has its weight for tag j at [j * units() + unit].
struct SomGrid {
  int width = 0;
  int height = 0;
  std::vector<float> weights;

  int units() const { return width * height; }
  int tags() const { return static_cast<int>(weights.size()) / units(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(width, height, weights);
  }
};

struct SomEpoch {
  /// The neighbourhood is a Gaussian, so that of a step (x, y) over the grid is reach[|x|] * reach[|y|].
  double reach[kLongestMapSide];
  /// Online only.
  float rate;
};

/// A row's nearest units by Manhattan distance. Ties go to the lowest.
struct Placing {
  std::int32_t best;
  std::int32_t second;
  /// To the best.
  float distance;
};

/// A self-organising map (docs/map.md). Both back ends do the same arithmetic in the same order, and so agree exactly.
class Som {
 public:
  virtual ~Som() = default;

  /// It has at least two units.
  virtual void load(const SomGrid& grid) = 0;
  /// These take up to 2^24 whole rows of values within +-1000, and return the trained weights.
  /// In each epoch, a unit becomes the mean of all rows, weighted by their best units' neighbourhoods.
  virtual std::vector<float> train_batch(std::span<const float> rows, std::span<const SomEpoch> epochs) = 0;
  /// Each row in turn pulls its best unit's neighbourhood toward itself.
  virtual std::vector<float> train_online(std::span<const float> rows, std::span<const SomEpoch> epochs) = 0;
  /// A NaN adds nothing to a distance. The result lasts until the next call.
  virtual std::span<const Placing> place(std::span<const float> rows) = 0;
};

std::unique_ptr<Som> cpu_som();

}  // namespace millwatch::sensors
