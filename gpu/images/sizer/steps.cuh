// The steps from pixels to the particle table, in order. Each enqueues its kernels and returns.
#pragma once

#include "gpu/images/sizer/batch.cuh"

namespace millwatch::gpu::sizer {

/// To grey values, with their exposure, and on to the features.
void find_features(const Stream& stream, const Batch& batch, const std::byte* pixels, const Raster& raster,
                   const Box& region);

/// The floats that mark_edges() needs for each frame.
int partial_sums(const Batch& batch);
/// Fits each frame's score, and masks the pixels above the threshold. A blank frame gets none.
void mark_edges(const Stream& stream, const Batch& batch, float threshold, float* partials, Moments* moments);

void fill_holes(const Stream& stream, const Batch& batch);
/// Makes a tree of each region of the mask. Its nodes are the pixels at which a run starts, or enters a word.
void connect(const Stream& stream, const Batch& batch);

/// Replaces the coarse mask with one of the pixels that stand out. `histograms` is kContrastLevels zeros a frame.
void mark_contrast(const Stream& stream, const Batch& batch, unsigned* histograms);
/// Makes a tree of the pixels of each basin. `peaks` has room for one in each cell. The cells are zeros, before and
/// after.
void split_basins(const Stream& stream, const Batch& batch, int* peaks);

struct TableRow {
  Particle particle;
  int frame;
  /// Where its outline is among the steps, and how long.
  int first_step;
  int steps;
};

/// They start as zeros.
struct TableCounts {
  int rows;
  int steps;
  int edges;
};

/// Lists the trees that are large enough and clear of the border, in any order. The cells must be zeros.
void tabulate(const Stream& stream, const Batch& batch, TableRow* table, TableCounts* counts);
/// The outlines take the place of the cells.
void add_shapes(const Stream& stream, const Batch& batch, TableRow* table, TableCounts* counts);

/// For pinned memory. It has room for what most batches find, so that the host seldom has to wait a second time.
struct Report {
  static constexpr int kRows = 4096;

  TableCounts counts;
  FrameState states[kMostFrames];
  /// The table's first.
  TableRow rows[kRows];
};

void report(const Stream& stream, const Batch& batch, const TableRow* table, const TableCounts* counts, Report* out);

}  // namespace millwatch::gpu::sizer
