#pragma once

#include <memory>
#include <span>
#include <vector>

namespace millwatch::sensors {

/// One model's view of a row x: z = (x - centre) * unit, tag by tag, and 0 where x is NaN.
struct Basis {
  std::vector<float> centre;
  std::vector<float> unit;
  /// Axis i is at [i * tags, (i + 1) * tags).
  std::vector<float> axes;

  int tags() const { return static_cast<int>(centre.size()); }
  int size() const { return static_cast<int>(axes.size() / centre.size()); }
};

/// Projects rows on the axes of several models at once. Each sum has one order, so a row's result does not depend on
/// the rows that come with it, which no BLAS promises.
class Projector {
 public:
  virtual ~Projector() = default;

  /// At least one, all of the same tags.
  virtual void load(std::span<const Basis> bases) = 0;
  /// For each row, and within it each basis: z's product with each axis, and then with itself. A row's last result
  /// is its count of NaNs, so that the host need not read the row. They last until the next call.
  virtual std::span<const float> project(std::span<const float> rows) = 0;
};

std::unique_ptr<Projector> cpu_projector();

}  // namespace millwatch::sensors
