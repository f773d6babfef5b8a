#include "gpu/meters/halves.cuh"

namespace millwatch::gpu {
namespace {

/// A warp for each row.
__global__ void summarise(HourRows rows, PeerStep::Summary* summaries, unsigned* masks) {
  const int row = thread_index() / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (row >= rows.count) return;
  const int words = rows.stride / kWarp;
  unsigned* own = masks + static_cast<std::size_t>(row) * words;
  unsigned* used = masks + static_cast<std::size_t>(rows.count) * words;
  int hours = 0;
  float largest = 0;
  for (int first = 0; first < words; first += kWarp) {
    unsigned mask = 0;
#pragma unroll 16
    for (int i = 0; i < kWarp; ++i) {
      const float value = first + i < words ? __ldg(&rows[row][(first + i) * kWarp + lane]) : NAN;
      largest = fmaxf(largest, fabsf(value));
      const unsigned bits = __ballot_sync(~0U, !isnan(value));
      if (i == lane) mask = bits;
    }
    if (first + lane >= words) continue;
    hours += __popc(own[first + lane] = mask);
    if ((mask & ~used[first + lane]) != 0) atomicOr(&used[first + lane], mask);
  }
  hours = warp_reduce(hours, [](int a, int b) { return a + b; });
  largest = warp_reduce(largest, [](float a, float b) { return fmaxf(a, b); });
  if (lane == 0) summaries[row] = {hours, largest};
}

/// Up or down by lot, with the odds that keep the mean. Meters repeat a few values thousands of times, and rounding
/// each of them the same way would add up to more than the gaps between cosines.
__device__ __half round_by_lot(float value, unsigned lot) {
  const __half down = __float2half_rd(value);
  const __half up = __float2half_ru(value);
  return value - __half2float(down) > (lot & 0xFFFF) * 0x1p-16F * (__half2float(up) - __half2float(down)) ? up : down;
}

__device__ unsigned lot_for(unsigned slot) {
  unsigned lot = slot * 0x9E3779B1U;
  lot = (lot ^ (lot >> 15)) * 0x85EBCA77U;
  return lot ^ (lot >> 13);
}

/// A warp for each row.
__global__ void convert(HourRows rows, const PeerStep::Summary* summaries, const int* order, int count, Halves halves) {
  const int place = thread_index() / kWarp;
  if (place >= count) return;
  const int row = order[place];
  const float scale = row < 0 ? 0 : scalbnf(kHalfPeak / 2, -ilogbf(summaries[row].largest));
  float norm = 0;
#pragma unroll 4
  for (int slot = threadIdx.x % kWarp * 4; slot < rows.stride; slot += kWarp * 4) {
    const float4 four = __ldg(reinterpret_cast<const float4*>(rows[max(row, 0)] + slot));
    const float readings[4] = {four.x, four.y, four.z, four.w};
    alignas(uint2) __half values[4];
    alignas(uint2) __half squares[4];
    alignas(uint2) __half valid[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const unsigned lot = lot_for(slot + i);
      values[i] = round_by_lot(isnan(readings[i]) ? 0 : readings[i] * scale, lot);
      const float square = __half2float(values[i]) * __half2float(values[i]) / kHalfPeak;
      norm += square;
      if (halves.squares == nullptr) continue;
      squares[i] = round_by_lot(square, lot >> 16);
      valid[i] = __float2half(isnan(readings[i]) ? 0 : 1);
    }
    const auto store = [at = static_cast<std::size_t>(place) * rows.stride + slot](__half* to, const __half* from) {
      *reinterpret_cast<uint2*>(to + at) = *reinterpret_cast<const uint2*>(from);
    };
    store(halves.values, values);
    if (halves.squares == nullptr) continue;
    store(halves.squares, squares);
    store(halves.valid, valid);
  }
  norm = warp_reduce(norm, [](float a, float b) { return a + b; });
  if (threadIdx.x % kWarp == 0) halves.norms[place] = norm;
}

}  // namespace

void summarise_rows(const Stream& stream, HourRows rows, PeerStep::Summary* summaries, unsigned* masks) {
  launch(stream, threads(rows.count * kWarp), summarise, rows, summaries, masks);
}

void make_halves(const Stream& stream, HourRows rows, const PeerStep::Summary* summaries, const int* order, int count,
                 Halves halves) {
  launch(stream, threads(count * kWarp), convert, rows, summaries, order, count, halves);
}

}  // namespace millwatch::gpu
