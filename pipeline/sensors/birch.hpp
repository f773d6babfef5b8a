#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace millwatch::sensors {

inline constexpr int kMaxTags = 2048;
inline constexpr int kMinMicroClusters = 64;
inline constexpr int kMaxMicroClusters = 15000;

struct BirchShape {
  int tags = 0;
  /// The size of the node pool.
  int budget = kMinMicroClusters;
  /// The most rows between two resets, or 0 if unknown. It only sizes buffers, and never changes the result.
  std::int64_t max_rows = 0;
};

/// Node i's tags are at [i * tags, (i + 1) * tags). No count is 0.
struct MicroClusters {
  std::vector<double> count;
  std::vector<double> mean;
  /// Squared deviations from the node's mean, summed over its rows.
  std::vector<double> squares;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(count, mean, squares);
  }
};

/// A summary in progress, in a form that either back end continues from.
struct BirchState {
  MicroClusters nodes;
  double threshold = 0;
  /// Subtracted from every row before the search. Empty until enough rows have come to choose it.
  std::vector<float> centre;
  /// Rows whose batch has not ended yet.
  std::vector<float> waiting;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(nodes, threshold, centre, waiting);
  }
};

/// Summarises any number of rows, in one pass, as at most `budget` micro-clusters (docs/birch.md).
/// Batches end at fixed row numbers, so the result does not depend on how the rows are cut into calls.
class Birch {
 public:
  virtual ~Birch() = default;

  /// Whole rows of finite values within +-1e9. The span may be reused as soon as this returns.
  virtual void add(std::span<const float> rows) = 0;
  /// Takes in the rows of the unfinished batch, and returns when the nodes are final. They stay on the device.
  virtual void finish() = 0;
  /// Copies the finished nodes to the host.
  virtual void read(MicroClusters& out) = 0;
  /// Empties the summary and keeps its memory.
  virtual void reset() = 0;

  virtual BirchState save() = 0;
  virtual void restore(const BirchState& state) = 0;
};

std::unique_ptr<Birch> cpu_birch(const BirchShape& shape);

}  // namespace millwatch::sensors
