#include "gpu/images/sizer/steps.cuh"
#include "pipeline/images/sizer/shape.hpp"

namespace millwatch::gpu::sizer {
namespace {

/// A root's cell first counts its area, with this added for each run at the border. Then it holds its row, from 1.
constexpr unsigned long long kAtBorder = 1ULL << 32;
/// The host does not know the number of rows when it launches these.
constexpr int kShapeWarps = 2048;
constexpr int kReportBlocks = 16;

/// With the whole warp: the length of the run of equal labels that starts at this lane, or 0 if none does.
__device__ int run_length(int label, int lane) {
  const bool differs = __shfl_up_sync(~0U, label, 1) != label || lane == 0;
  const unsigned later = __ballot_sync(~0U, differs) >> lane >> 1;
  return !differs || label == kOutside ? 0 : later != 0 ? __ffs(later) : kWarp - lane;
}

__global__ void count_areas(Batch batch) {
  const Strip strip(batch);
  int pixels = 0;
  strip.for_masked_rows(batch, [&](int y, bool masked) {
    const int pixel = batch.pixel(strip.frame, strip.x, y);
    const int start = pixel - strip.lane + run_start(__ballot_sync(~0U, masked), strip.lane);
    const int label =
        masked ? root_of(batch.parents(), batch.recipe.method == Method::kClassic ? start : pixel) : kOutside;
    if (masked) batch.labels()[pixel] = label;
    const int length = run_length(label, strip.lane);
    const bool at_border = y == 0 || y == batch.height - 1 || strip.x == 0 || strip.x + length == batch.width;
    if (length > 0) atomicAdd(&batch.cell(strip.frame, label), length + (at_border ? kAtBorder : 0));
    pixels += length;
  });
  add_up(batch.states[strip.frame].mask_pixels, pixels);
}

__global__ void claim_rows(Batch batch, TableRow* table, TableCounts* counts) {
  const int frame = blockIdx.y;
  if (thread_index() >= batch.cells_in_frame()) return;
  unsigned long long& cell = batch.cells[frame * batch.cells_in_frame() + thread_index()];
  const unsigned long long area = cell;
  if (area == 0) return;
  cell = 0;
  if (area < batch.recipe.min_area || area >= kAtBorder) return;
  const int row = atomicAdd(&counts->rows, 1);
  table[row] = {.particle = {.first = kMostPixels, .area = static_cast<int>(area), .left = kFar, .top = kFar},
                .frame = frame};
  cell = row + 1;
}

__global__ void fill_rows(Batch batch, TableRow* table) {
  const Strip strip(batch);
  strip.for_masked_rows(batch, [&](int y, bool masked) {
    const int label = masked ? batch.labels()[batch.pixel(strip.frame, strip.x, y)] : kOutside;
    const int length = run_length(label, strip.lane);
    const int row = length > 0 ? batch.cell(strip.frame, label) : 0;
    if (row == 0) return;
    Particle& particle = table[row - 1].particle;
    atomicMin(&particle.first, batch.pixel(0, strip.x, y));
    atomicMin(&particle.left, strip.x);
    atomicMin(&particle.top, y);
    atomicMax(&particle.right, strip.x + length - 1);
    atomicMax(&particle.bottom, y);
    atomicAdd(&particle.sum_x, length * (2 * strip.x + length - 1) / 2);
    atomicAdd(&particle.sum_y, length * y);
  });
}

struct Warp {
  __device__ int lane() const { return threadIdx.x; }
  __device__ int size() const { return kWarp; }
  __device__ float max(float value) const {
    return warp_reduce(value, [](float a, float b) { return fmaxf(a, b); });
  }
  __device__ void sync() const { __syncwarp(); }
};

/// With a warp. The edges take the first two planes, as no particle has more rows than pixels.
__device__ void measure_shape(const Batch& batch, TableRow& row, TableCounts* counts) {
  __shared__ CurveScratch curve;
  __shared__ Point* hull;
  __shared__ int corners;
  char* all_steps = reinterpret_cast<char*>(batch.cells);
  if (threadIdx.x == 0) {
    const Particle particle = row.particle;
    const int frame = row.frame;
    const int label = batch.labels()[frame * batch.pixels() + particle.first];
    const int rows = particle.bottom - particle.top + 1;
    const auto inside = [&](int x, int y) {
      return batch.masked(frame, x, y) && batch.labels()[batch.pixel(frame, x, y)] == label;
    };
    hull = batch.plane<Point>(0) + atomicAdd(&counts->edges, 2 * rows);
    row.first_step = atomicAdd(&counts->steps, 2 * particle.area);
    row.steps = trace(particle, batch.width, inside, all_steps + row.first_step, hull);
    corners = wrap(hull, rows);
  }
  __syncwarp();
  const Shape shape = shape_of(Warp{}, all_steps + row.first_step, row.steps, hull, corners, curve);
  if (threadIdx.x == 0) row.particle.shape = shape;
  __syncwarp();
}

__global__ void measure_shapes(Batch batch, TableRow* table, TableCounts* counts) {
  for (int row = blockIdx.x; row < counts->rows; row += gridDim.x) measure_shape(batch, table[row], counts);
}

/// Word by word, so that whole lines cross the bus.
template <class T>
__device__ void copy_out(const T* from, int count, T* to) {
  for (int i = thread_index(); i < count * sizeof(T) / sizeof(int); i += gridDim.x * kBlock)
    reinterpret_cast<int*>(to)[i] = reinterpret_cast<const int*>(from)[i];
}

__global__ void fill_report(Batch batch, const TableRow* table, const TableCounts* counts, Report* out) {
  copy_out(counts, 1, &out->counts);
  copy_out(batch.states, batch.frames, out->states);
  copy_out(table, min(counts->rows, Report::kRows), out->rows);
}

}  // namespace

void tabulate(const Stream& stream, const Batch& batch, TableRow* table, TableCounts* counts) {
  launch(stream, Strip::grid(batch), count_areas, batch);
  launch(stream, {dim3(divide_up(batch.cells_in_frame(), kBlock), batch.frames)}, claim_rows, batch, table, counts);
  launch(stream, Strip::grid(batch), fill_rows, batch, table);
}

void add_shapes(const Stream& stream, const Batch& batch, TableRow* table, TableCounts* counts) {
  launch(stream, {dim3(kShapeWarps), kWarp}, measure_shapes, batch, table, counts);
}

void report(const Stream& stream, const Batch& batch, const TableRow* table, const TableCounts* counts, Report* out) {
  launch(stream, blocks(kReportBlocks), fill_report, batch, table, counts, out);
}

}  // namespace millwatch::gpu::sizer
