#pragma once

#include <cuda_fp16.h>

#include <climits>

#include "gpu/core/buffers.hpp"
#include "gpu/sensors/birch/points.cuh"

namespace millwatch::gpu::birch {

/// Lists of images are padded to a multiple of this with points that nothing chooses, so that tiles are always whole.
inline constexpr int kImageTile = 256;

/// Images are padded with zeros to this many values.
constexpr int image_width(int tags) { return round_up(tags, 32); }

/// A cost above a candidate's position. The least of these is the cheapest candidate in whatever order they are tried.
/// Floats sort like their bits, except that costs rounded to below zero swap places among themselves.
using Choice = long long;
inline constexpr Choice kNoChoice = LLONG_MAX;

__device__ inline Choice choice(int cost_bits, int position) { return Choice{cost_bits} << 32 | position; }
__device__ inline int chosen(Choice choice) { return static_cast<int>(choice); }

/// Beside the dot product, all that a cost needs: (norm_a + norm_b - 2 a.b) / (inverse_count_a + inverse_count_b).
struct alignas(8) Terms {
  float norm;
  float inverse_count;
};

/// Points centred, scaled and rounded to fp16 for the tensor cores.
struct Images {
  __half* values;
  Terms* terms;
  Choice* choices;
  int width;
  int size;

  Images slice(int first, int count) const {
    return {values + first * width, terms + first, choices + first, width, count};
  }
};

enum class Among { kAll, kEarlier };

/// Makes images. It chooses their centre and scale afresh for each batch, so it has no state to save.
class Projector {
 public:
  Projector(const Stream& stream, const Capacity& capacity);

  /// Chooses a frame that holds these points, and so every mean that can come of them. Both lists are in order.
  void frame(const Points& rows, const Points& nodes);
  /// Images of `first`, then from the next whole tile those of `second`, with no choices made.
  Images project(const Points& first, const Points& second);

 private:
  const Stream& stream_;
  DeviceBuffer<float> centre_;
  DeviceBuffer<float> reach_;
  DeviceBuffer<Terms> terms_;
  DeviceBuffer<Choice> choices_;
  DeviceBuffer<__half> values_;
};

}  // namespace millwatch::gpu::birch
