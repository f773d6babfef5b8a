#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace millwatch::sensors {

inline constexpr int kMostSelectionTags = 128;

/// A bit for each tag.
struct Subset {
  std::uint64_t words[kMostSelectionTags / 64] = {};

  bool has(int tag) const { return ((words[tag / 64] >> (tag % 64)) & 1) != 0; }
  void flip(int tag) { words[tag / 64] ^= std::uint64_t{1} << (tag % 64); }
  int size() const { return std::popcount(words[0]) + std::popcount(words[1]); }
  auto operator<=>(const Subset&) const = default;
};

/// What subsets are scored on.
struct SubsetTrial {
  /// The rows come in whole blocks of this many. Those that fill up the last cost nothing.
  static constexpr int kRowBlock = 512;

  int tags = 0;
  /// Of the training rows.
  std::vector<double> correlation;
  /// The share of the variance that the components hold.
  double variance = 0;
  /// By the number of components, from 0.
  std::vector<double> t2_limits;
  /// Standardised test rows, with tag j's values at [j * rows(), (j + 1) * rows()).
  std::vector<float> columns;
  /// Of an alarm in each row: positive if it is healthy, and negative if it is faulty.
  std::vector<std::int64_t> costs;

  int rows() const { return static_cast<int>(costs.size()); }
};

/// Fits a textbook PCA to each subset in fp64, and tries it on the test rows in fp32.
class SubsetScorer {
 public:
  virtual ~SubsetScorer() = default;

  virtual void load(const SubsetTrial& trial) = 0;
  /// The summed costs of the rows in which each subset's T2 or Q is over its limit. No subset is empty.
  virtual std::vector<std::int64_t> score(std::span<const Subset> subsets) = 0;
};

std::unique_ptr<SubsetScorer> cpu_subset_scorer();

}  // namespace millwatch::sensors
