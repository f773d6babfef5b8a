#pragma once

#include <memory>
#include <optional>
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
  /// Starts on these rows, which must stay as they are until the last one's result has been taken.
  virtual void project(std::span<const float> rows) = 0;
  /// For each basis: z's product with each axis, and then with itself. Last comes the row's count of NaNs, so that the
  /// host need not read the row. Later rows may still be in the works. It lasts until the next project().
  /// Only the count, and the parts of the bases that have been asked for with this row, are sure to be there.
  virtual std::span<const float> result(std::size_t row, std::optional<std::size_t> basis) = 0;
  /// Whether a part that is not asked for costs nothing, with these rows.
  virtual bool is_lazy() const { return false; }
};

std::unique_ptr<Projector> cpu_projector();
/// Whether its results for so many tags are those of the GPU, bit for bit.
bool cpu_projects_like_gpu(int tags);

}  // namespace millwatch::sensors
