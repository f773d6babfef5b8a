#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pipeline/meters/kernels/histogram.hpp"
#include "pipeline/meters/kernels/parx.hpp"
#include "pipeline/meters/kernels/peers.hpp"
#include "pipeline/meters/kernels/thermal.hpp"

namespace millwatch::meters {

/// A year. The GPU keeps a meter's hours in one block's shared memory, so a window cannot be longer.
inline constexpr int kWindowHours = 8760;

/// Rows are padded with NaN to this length, which suits every vector unit and the tensor cores.
constexpr int stride_for(int hours) { return (hours + 63) / 64 * 64; }

/// Neighbouring rows of a window.
struct Rows {
  int first = 0;
  int count = 0;
};

/// A ring of hourly kWh for each meter, where the processor can reach it, and the analytics on them
/// (docs/meter-method.md). NaN is a missing hour. A span that is returned lasts until that analytic's next call.
/// A row's results do not depend on its number, nor on which others are asked for.
class Window {
 public:
  virtual ~Window() = default;

  /// Adds rows with no valid hour, until there are so many.
  virtual void grow(int rows) = 0;
  /// It is about to grow to so many, in steps.
  virtual void reserve(int /*rows*/) {}
  /// `values` has the same number of hours for each of the rows in turn. They go in from `slot` on, round the ring.
  virtual void write(std::span<const int> rows, int slot, std::span<const float> values) = 0;

  virtual std::span<const Histogram> histograms(Rows rows) = 0;
  /// kDayHours for each row.
  virtual std::span<const ParxFit> parx(Rows rows, const ParxPlan& plan) = 0;
  virtual std::span<const Thermal> thermal(Rows rows, const ThermalPlan& plan) = 0;
  /// Of all rows. Pairs must share at least `least_shared` valid hours.
  virtual std::span<const Peers> peers(int least_shared) = 0;
  /// Of one row with each. kNoCosine where they are no pair.
  virtual std::span<const float> cosines(int row, int least_shared) = 0;
};

std::unique_ptr<Window> cpu_window(int hours);

}  // namespace millwatch::meters
