#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu::sizer {
namespace {

constexpr int kMergeThreads = 1024;
/// A large frame has too many seams for one block. It seldom takes more rounds than these.
constexpr int kWideRounds = 5;
constexpr int kPixelsForABlock = 1 << 16;

/// Calls `work(frame, x, y, pixel)` for each pixel of the mask.
template <class Work>
__device__ void for_each_masked(const Batch& batch, Work work) {
  const Strip strip(batch);
  strip.for_masked_rows(batch, [&](int y, bool masked) {
    if (masked) work(strip.frame, strip.x, y, batch.pixel(strip.frame, strip.x, y));
  });
}

/// The four of a pixel's neighbours that come after it, if they are in the mask.
template <class Work>
__device__ void for_each_later_neighbour(const Batch& batch, int frame, int x, int y, Work work) {
  for (int n = 5; n < 9; ++n) {
    const int near_x = x + n % 3 - 1;
    const int near_y = y + n / 3 - 1;
    if (batch.contains(near_x, near_y) && batch.masked(frame, near_x, near_y)) work(batch.pixel(frame, near_x, near_y));
  }
}

__global__ void measure_rows(Batch batch) {
  for_each_masked(batch, [&](int frame, int x, int y, int pixel) {
    const unsigned* row = batch.mask_row(frame, y);
    int distance = kFar;
    int word = x / kWarp;
    unsigned gaps = ~row[word] & ~0U >> (31 - x % kWarp);
    while (gaps == 0 && word > 0) gaps = ~row[--word];
    if (gaps != 0) distance = x - (word * kWarp + 31 - __clz(gaps));

    word = x / kWarp;
    gaps = ~row[word] & ~0U << x % kWarp;
    while (gaps == 0 && word + 1 < batch.words()) gaps = ~row[++word];
    if (const int gap = word * kWarp + __ffs(gaps) - 1; gaps != 0 && gap < batch.width)
      distance = min(distance, gap - x);
    batch.row_distances()[pixel] = distance;
  });
}

/// Looks up and down until no row can have a nearer gap.
__global__ void measure_depths(Batch batch) {
  for_each_masked(batch, [&](int frame, int x, int y, int pixel) {
    const auto through = [&](int dy) {
      const int row = min(max(y + dy, 0), batch.height - 1);
      const int distance = __ldg(&batch.row_distances()[batch.pixel(frame, x, row)]);
      return dy * dy + (batch.masked(frame, x, row) ? distance * distance : 0);
    };
    int depth = through(0);
    for (int dy = 1; dy * dy < depth && dy < batch.height; dy += 4) {
      for (int i = 0; i < 4; ++i) depth = min(depth, min(through(dy + i), through(-dy - i)));
    }
    batch.depths()[pixel] = depth;
  });
}

__global__ void climb(Batch batch, int* peaks) {
  for_each_masked(batch, [&](int frame, int x, int y, int pixel) {
    unsigned long long best = 0;
    for (int n = 0; n < 9; ++n) {
      const int near_x = min(max(x + n % 3 - 1, 0), batch.width - 1);
      const int near_y = min(max(y + n / 3 - 1, 0), batch.height - 1);
      const int near = batch.pixel(frame, near_x, near_y);
      const unsigned depth = __ldg(&batch.depths()[near]);
      if (batch.masked(frame, near_x, near_y)) best = max(best, rank_of(depth, near));
    }
    batch.parents()[pixel] = pixel_of(best);
    if (pixel_of(best) == pixel)
      peaks[frame * batch.cells_in_frame() + atomicAdd(&batch.states[frame].peaks, 1)] = pixel;
  });
}

/// A pass of its own, since the next asks for five roots at each pixel.
__global__ void shorten(Batch batch) {
  for_each_masked(batch, [&](int, int, int, int pixel) { root_of(batch.parents(), pixel); });
}

/// Lists the pixels at which basins touch.
__global__ void find_seams(Batch batch) {
  for_each_masked(batch, [&](int frame, int x, int y, int pixel) {
    const int peak = root_of(batch.parents(), pixel);
    bool seam = false;
    for_each_later_neighbour(batch, frame, x, y, [&](int near) {
      seam |= batch.parents()[near] != peak && root_of(batch.parents(), near) != peak;
    });
    if (seam) batch.seams()[frame * batch.pixels() + atomicAdd(&batch.states[frame].seams, 1)] = pixel;
  });
}

/// The first half of a round of merging: each basin's cell gets its best pass to a higher one.
__device__ void offer_passes(const Batch& batch, int frame, int first, int step) {
  const unsigned* depths = batch.depths();
  for (int i = first; i < batch.states[frame].seams; i += step) {
    const int pixel = batch.seams()[frame * batch.pixels() + i];
    const int own = root_of(batch.parents(), pixel);
    for_each_later_neighbour(batch, frame, pixel % batch.width, pixel / batch.width % batch.height, [&](int near) {
      const int other = root_of(batch.parents(), near);
      if (other == own) return;
      const bool lower = rank_of(depths[own], own) < rank_of(depths[other], other);
      atomicMax(&batch.cell(frame, lower ? own : other),
                rank_of(min(depths[pixel], depths[near]), lower ? other : own));
    });
  }
}

/// The second half. Returns whether this thread has joined any.
__device__ bool join(const Batch& batch, const int* peaks, int frame, int first, int step) {
  bool joined = false;
  for (int i = first; i < batch.states[frame].peaks; i += step) {
    const int peak = peaks[frame * batch.cells_in_frame() + i];
    const unsigned long long pass = atomicExch(&batch.cell(frame, peak), 0);
    if (!joins_over(pass, batch.depths()[peak])) continue;
    batch.parents()[peak] = pixel_of(pass);
    joined = true;
  }
  return joined;
}

__global__ void offer_passes_widely(Batch batch, int round) {
  if (batch.states[blockIdx.y].rounds == round) offer_passes(batch, blockIdx.y, thread_index(), gridDim.x * kBlock);
}

__global__ void join_widely(Batch batch, const int* peaks, int round) {
  int& rounds = batch.states[blockIdx.y].rounds;
  if (rounds >= round && join(batch, peaks, blockIdx.y, thread_index(), gridDim.x * kBlock))
    atomicMax(&rounds, round + 1);
}

/// One block does all further rounds of a frame, so that the host need not wait to see whether there is another.
__global__ void __launch_bounds__(kMergeThreads) merge(Batch batch, const int* peaks, int round) {
  for (bool joined = batch.states[blockIdx.x].rounds == round; joined;) {
    offer_passes(batch, blockIdx.x, threadIdx.x, kMergeThreads);
    __syncthreads();
    joined = __syncthreads_or(join(batch, peaks, blockIdx.x, threadIdx.x, kMergeThreads));
  }
}

}  // namespace

void split_basins(const Stream& stream, const Batch& batch, int* peaks) {
  const Grid strips = Strip::grid(batch);
  launch(stream, strips, measure_rows, batch);
  launch(stream, strips, measure_depths, batch);
  launch(stream, strips, climb, batch, peaks);
  launch(stream, strips, shorten, batch);
  launch(stream, strips, find_seams, batch);
  const Grid wide{dim3(batch.pixels() / kPixelsForABlock, batch.frames)};
  int round = 0;
  for (; wide.blocks.x > kMergeThreads / kBlock && round < kWideRounds; ++round) {
    launch(stream, wide, offer_passes_widely, batch, round);
    launch(stream, wide, join_widely, batch, peaks, round);
  }
  launch(stream, {dim3(batch.frames), kMergeThreads}, merge, batch, peaks, round);
}

}  // namespace millwatch::gpu::sizer
