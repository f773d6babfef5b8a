#include <cub/block/block_scan.cuh>

#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu::sizer {
namespace {

constexpr int kReach = kBackgroundReach;
/// A row's sum takes 20 bits, and its count the rest.
constexpr int kCountShift = 20;
constexpr unsigned kSumBits = (1U << kCountShift) - 1;
/// A strip must first add up a whole window, so a short one would do little else.
constexpr int kColumnRows = 48;

__device__ int smooth_at(const Batch& batch, int frame, int x, int y) {
  int sum = 0;
  for (int n = 0; n < 9; ++n)
    sum += __ldg(&batch.grey[batch.clamped(frame, x + n % 3 - 1, y + n / 3 - 1)]) << (n % 3 == 1) + (n / 3 == 1);
  return sum;
}

/// A warp for each row. It leaves the smoothed values in the contrast's place, and beside them the running sum and
/// count of those outside the mask. These wrap around, which leaves their differences right.
__global__ void sum_rows(Batch batch) {
  const int frame = blockIdx.y;
  const int y = thread_index() / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (y >= batch.height) return;
  unsigned before = 0;
  unsigned sum = 0;
  unsigned count = 0;
#pragma unroll 4
  for (int x = lane; x < batch.words() * kWarp; x += kWarp) {
    const int smooth = smooth_at(batch, frame, x, y);
    const bool outside = x < batch.width && !batch.masked(frame, x, y);
    sum += outside ? smooth : 0;
    count += outside;
    unsigned running = outside ? smooth + (1U << kCountShift) : 0;
    for (int step = 1; step < kWarp; step *= 2) {
      const unsigned lower = __shfl_up_sync(~0U, running, step);
      if (lane >= step) running += lower;
    }
    running += before;
    before = __shfl_sync(~0U, running, kWarp - 1);
    if (x >= batch.width) continue;
    batch.contrast()[batch.pixel(frame, x, y)] = smooth;
    batch.row_sums()[batch.pixel(frame, x, y)] = running;
  }
  add_up(batch.states[frame].outside_sum, sum);
  add_up(batch.states[frame].outside_count, count);
}

__global__ void subtract_background(Batch batch, unsigned* histograms) {
  __shared__ unsigned histogram[kContrastLevels];
  const Strip strip(batch, kColumnRows);
  FrameState& state = batch.states[strip.frame];
  if (state.outside_count == 0) return;
  for (int level = threadIdx.x; level < kContrastLevels; level += kBlock) histogram[level] = 0;
  __syncthreads();

  int within = 0;
  if (strip.within && strip.top < strip.end) {
    const int fallback = state.outside_sum / state.outside_count;
    const int last = min(strip.x + kReach, batch.width - 1);
    const int before = strip.x - kReach - 1;
    unsigned sum = 0;
    unsigned count = 0;
    const auto add_row = [&](int y, int sign) {
      const unsigned* running = &batch.row_sums()[batch.clamped(strip.frame, 0, y)];
      const unsigned both = __ldg(running + last) - (before >= 0 ? __ldg(running + before) : 0);
      if (y < 0 || y >= batch.height) return;
      sum += sign * (both & kSumBits);
      count += sign * (both >> kCountShift);
    };
#pragma unroll 8
    for (int y = max(strip.top - kReach - 1, 0); y < min(strip.top + kReach, batch.height); ++y) add_row(y, 1);
#pragma unroll 4
    for (int y = strip.top; y < strip.end; ++y) {
      add_row(y + kReach, 1);
      add_row(y - kReach - 1, -1);
      const int contrast = batch.contrast()[batch.pixel(strip.frame, strip.x, y)] -= count > 0 ? sum / count : fallback;
      if (batch.masked(strip.frame, strip.x, y)) {
        within += contrast;
      } else {
        atomicAdd(&histogram[abs(contrast)], 1);
      }
    }
  }
  add_up(state.contrast_within, within);
  __syncthreads();
  for (int level = threadIdx.x; level < kContrastLevels; level += kBlock) {
    if (histogram[level] > 0) atomicAdd(&histograms[strip.frame * kContrastLevels + level], histogram[level]);
  }
}

/// A block for each frame. The polarity stays 0 if there is nothing to look for.
__global__ void choose_level(Batch batch, const unsigned* histograms) {
  constexpr int kEach = divide_up(kContrastLevels, kBlock);
  using Scan = cub::BlockScan<unsigned, kBlock>;
  __shared__ Scan::TempStorage scratch;
  FrameState& state = batch.states[blockIdx.x];
  if (state.outside_count == 0 || state.max_range <= batch.recipe.blank_range) return;
  unsigned counts[kEach];
  unsigned below[kEach];
  for (int i = 0, level = threadIdx.x * kEach; i < kEach; ++i, ++level) {
    counts[i] = level < kContrastLevels ? histograms[blockIdx.x * kContrastLevels + level] : 0;
  }
  Scan(scratch).ExclusiveSum(counts, below);
  const unsigned median = (state.outside_count - 1) / 2;
  for (int i = 0; i < kEach; ++i) {
    if (below[i] > median || below[i] + counts[i] <= median) continue;
    state.least_contrast = least_contrast(threadIdx.x * kEach + i);
    state.polarity = batch.recipe.polarity != 0                           ? batch.recipe.polarity
                     : static_cast<long long>(state.contrast_within) >= 0 ? 1
                                                                          : -1;
  }
}

__global__ void outline(Batch batch) {
  const Strip strip(batch);
  if (strip.top >= strip.end) return;
  const FrameState& state = batch.states[strip.frame];
  const int polarity = state.polarity;
  const auto contrast = [&](int dx, int row) {
    return polarity * batch.contrast()[batch.clamped(strip.frame, strip.x + dx, strip.top + row)];
  };
  int own[kStripRows];
  int most = 0;
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) most = max(most, own[row] = contrast(0, row));
  // Most strips are plain background, and need no peaks.
  int peaks[kStripRows] = {};
  if (most > state.least_contrast) {
#pragma unroll
    for (int row = -kPeakReach; row < kStripRows + kPeakReach; ++row) {
      int peak = 0;
      for (int dx = -kPeakReach; dx <= kPeakReach; ++dx) peak = max(peak, contrast(dx, row));
#pragma unroll
      for (int near = 0; near < kStripRows; ++near) {
        if (abs(near - row) <= kPeakReach) peaks[near] = max(peaks[near], peak);
      }
    }
  }
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) {
    if (strip.top + row >= strip.end) break;
    strip.write_mask(batch, strip.top + row, own[row] > state.least_contrast && near_peak(own[row], peaks[row]));
  }
}

}  // namespace

void mark_contrast(const Stream& stream, const Batch& batch, unsigned* histograms) {
  launch(stream, {dim3(divide_up(batch.height, kWarpsInBlock), batch.frames)}, sum_rows, batch);
  launch(stream, Strip::grid(batch, kColumnRows), subtract_background, batch, histograms);
  launch(stream, blocks(batch.frames), choose_level, batch, histograms);
  launch(stream, Strip::grid(batch), outline, batch);
}

}  // namespace millwatch::gpu::sizer
