#include "gpu/meters/steps.cuh"
#include "pipeline/meters/kernels/curve.hpp"

namespace millwatch::gpu {
namespace {

using namespace meters;

/// Of a block, whose curves fill its shared memory.
constexpr int kRows = 8;
/// So many lanes share the knots of a curve. One alone does the rest, so a whole warp would mostly be idle.
constexpr int kTeam = 8;
constexpr int kThreads = kRows * kCurves * kTeam;

/// With the whole block, in whole lines.
__device__ void copy_rows(const Thermal* from, int count, Thermal* to) {
  static_assert(sizeof(Thermal) % sizeof(int4) == 0);
  for (int i = threadIdx.x; i < count * sizeof(Thermal) / sizeof(int4); i += kThreads)
    reinterpret_cast<int4*>(to)[i] = reinterpret_cast<const int4*>(from)[i];
}

__global__ void __launch_bounds__(kThreads) fit_curves(const Thermal* percentiles, int count, Thermal* out) {
  __shared__ alignas(int4) Thermal thermals[kRows];
  __shared__ Curve curves[kRows * kCurves];
  const int first_row = blockIdx.x * kRows;
  const int rows = min(kRows, count - first_row);
  copy_rows(percentiles + first_row, rows, thermals);
  __syncthreads();

  const int index = threadIdx.x / kTeam;
  const int lane = threadIdx.x % kTeam;
  const bool real = index / kCurves < rows;
  Thermal& thermal = thermals[index / kCurves];
  Curve& curve = curves[index];
  if (real && lane == 0) curve.load(thermal, index % kCurves);
  __syncwarp();
  Curve::Knots best;
  for (int second = real ? curve.knots_end() - 1 - lane : 0; second >= 2 * Curve::kMargin; second -= kTeam) {
    for (int first = Curve::kMargin; first + Curve::kMargin <= second; ++first) {
      if (const Curve::Knots knots = curve.try_knots(first, second); knots.beat(best)) best = knots;
    }
  }
  for (int step = kTeam / 2; step > 0; step /= 2) {
    const Curve::Knots other{__shfl_xor_sync(~0U, best.sse, step), __shfl_xor_sync(~0U, best.first, step),
                             __shfl_xor_sync(~0U, best.second, step)};
    if (other.beat(best)) best = other;
  }
  if (real && lane == 0) {
    thermal.cubics[index % kCurves] = curve.cubic();
    thermal.lines[index % kCurves] = curve.lines(best);
  }
  __syncthreads();
  copy_rows(thermals, rows, out + first_row);
}

}  // namespace

void ThermalStep::run(HourRows rows, const ThermalPlan& plan, Thermal* out) {
  Thermal* percentiles = percentiles_.take(rows.count);
  selection_.run(rows, plan, percentiles);
  launch(stream_, {dim3(divide_up(rows.count, kRows)), kThreads}, fit_curves, percentiles, rows.count, out);
}

}  // namespace millwatch::gpu
