#pragma once

#include "gpu/meters/steps.cuh"

/// Rows as the tensor cores take them.
namespace millwatch::gpu {

/// A row is scaled so that its largest value is just below this, and its squares are divided by it.
inline constexpr float kHalfPeak = 32768;

/// By place in the order.
struct Halves {
  __half* values;
  /// These two are null if no row has gaps of its own. `valid` is 1 or 0.
  __half* squares;
  __half* valid;
  /// The sum of each one's squares.
  float* norms;
};

/// `masks` gets a bit for each valid slot of each row, and after those, one for each slot that is valid in any.
/// That last part starts as zeros.
void summarise_rows(const Stream& stream, HourRows rows, PeerStep::Summary* summaries, unsigned* masks);

/// An entry of -1 in the order gives zeros.
void make_halves(const Stream& stream, HourRows rows, const PeerStep::Summary* summaries, const int* order, int count,
                 Halves halves);

}  // namespace millwatch::gpu
