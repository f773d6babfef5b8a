#pragma once

#include <cstring>

#include "gpu/core/launch.cuh"
#include "pipeline/images/sizer/moments.hpp"
#include "pipeline/images/sizer/scheme.hpp"

namespace millwatch::gpu::sizer {

using namespace images;
using namespace images::sizer;

inline constexpr int kWarpsInBlock = kBlock / kWarp;
inline constexpr int kStripRows = 8;

/// What the kernels find out about a frame. It starts as zeros.
struct FrameState {
  Exposure exposure;
  int max_range;
  double lambda1;
  ScoreFilter filter;
  /// Of the pixels outside the coarse mask, and the sum of the contrast of those within it.
  unsigned long long outside_sum;
  unsigned outside_count;
  unsigned long long contrast_within;
  int polarity;
  int least_contrast;
  int peaks;
  int seams;
  /// Of merging, in which basins have joined.
  int rounds;
  int mask_pixels;
};

/// By its bytes, so that no field can be forgotten.
inline bool operator==(const Recipe& a, const Recipe& b) { return std::memcmp(&a, &b, sizeof a) == 0; }

/// Frames of one size, and the memory for working on them. Pixels are numbered through all frames, row by row.
struct Batch {
  int width;
  int height;
  int frames;
  Recipe recipe;
  FrameState* states;
  std::uint8_t* grey;
  /// A bit for each pixel. Rows start on a word, and their spare bits are 0.
  unsigned* mask;
  /// Three planes of four bytes a pixel, which the steps use in turn.
  int* planes;
  /// One for each square of 2 x 2 pixels, which never holds two peaks or the roots of two regions.
  unsigned long long* cells;

  bool operator==(const Batch&) const = default;

  __host__ __device__ int pixels() const { return width * height; }
  __host__ __device__ int words() const { return divide_up(width, kWarp); }
  __host__ __device__ int cells_in_frame() const { return divide_up(width, 2) * divide_up(height, 2); }
  template <class T>
  __host__ __device__ T* plane(int number) const {
    return reinterpret_cast<T*>(planes + number * frames * pixels());
  }

  __device__ int pixel(int frame, int x, int y) const { return (frame * height + y) * width + x; }
  __device__ int clamped(int frame, int x, int y) const {
    return pixel(frame, min(max(x, 0), width - 1), min(max(y, 0), height - 1));
  }
  __device__ bool contains(int x, int y) const { return x >= 0 && x < width && y >= 0 && y < height; }
  __device__ unsigned* mask_row(int frame, int y) const { return mask + (frame * height + y) * words(); }
  __device__ bool masked(int frame, int x, int y) const {
    return (mask_row(frame, y)[x / kWarp] >> x % kWarp & 1) != 0;
  }
  __device__ unsigned long long& cell(int frame, int pixel) const {
    const int within = pixel - frame * pixels();
    return cells[frame * cells_in_frame() + within / width / 2 * divide_up(width, 2) + within % width / 2];
  }

  // The planes, in the order of their use.
  __host__ __device__ float* feature(int number) const { return plane<float>(number); }
  /// The forest in which each region or basin is a tree.
  __device__ int* parents() const { return plane<int>(0); }
  __device__ unsigned* row_sums() const { return plane<unsigned>(2); }
  __device__ short* contrast() const { return plane<short>(1); }
  __device__ unsigned short* row_distances() const { return plane<unsigned short>(1); }
  __device__ unsigned* depths() const { return plane<unsigned>(2); }
  __device__ int* seams() const { return plane<int>(1); }
  /// The root of each pixel of the mask.
  __device__ int* labels() const { return plane<int>(2); }
};

/// A warp's share of a frame: the columns of one word of the mask, for some rows.
struct Strip {
  static Grid grid(const Batch& batch, int rows = kStripRows) {
    return {dim3(divide_up(batch.words() * divide_up(batch.height, rows), kWarpsInBlock), batch.frames)};
  }

  __device__ explicit Strip(const Batch& batch, int rows = kStripRows)
      : frame(blockIdx.y),
        lane(threadIdx.x % kWarp),
        word(thread_index() / kWarp % batch.words()),
        x(word * kWarp + lane),
        top(thread_index() / kWarp / batch.words() * rows),
        end(min(top + rows, batch.height)),
        within(x < batch.width) {}

  /// Calls `work(y, masked)` with the whole warp, for each row that has a pixel in the mask.
  template <class Work>
  __device__ void for_masked_rows(const Batch& batch, Work work) const {
    const unsigned own = top + lane < end ? batch.mask_row(frame, top + lane)[word] : 0;
    for (unsigned rows = __ballot_sync(~0U, own != 0); rows != 0; rows &= rows - 1) {
      const int row = __ffs(rows) - 1;
      work(top + row, (__shfl_sync(~0U, own, row) >> lane & 1) != 0);
    }
  }

  __device__ void write_mask(const Batch& batch, int y, bool masked) const {
    const unsigned bits = __ballot_sync(~0U, within && masked);
    if (lane == 0) batch.mask_row(frame, y)[word] = bits;
  }

  int frame;
  int lane;
  int word;
  int x;
  int top;
  /// Not beyond `top` for the spare warps of the last block.
  int end;
  bool within;
};

template <class T>
__device__ T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

/// Adds a whole warp's integers to a total.
template <class Total, class T>
__device__ void add_up(Total& total, T value) {
  value = warp_sum(value);
  if (threadIdx.x % kWarp == 0 && value != 0) atomicAdd(&total, static_cast<Total>(value));
}

/// The root of all that touches the frame's border.
inline constexpr int kOutside = -1;

/// It shortens the way for others. Threads that do so at once only ever put one ancestor in another's place.
__device__ inline int root_of(volatile int* parents, int node) {
  for (int parent = parents[node]; parent != node;) {
    if (parent == kOutside) return kOutside;
    const int next = parents[parent];
    if (next != parent) parents[node] = next;
    node = parent;
    parent = next;
  }
  return node;
}

/// Where the run of set bits that holds this one starts.
__device__ inline int run_start(unsigned bits, int bit) { return bit + 1 - __clz(~(bits << (31 - bit))); }

}  // namespace millwatch::gpu::sizer
