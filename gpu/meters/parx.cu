#include "gpu/meters/steps.cuh"

namespace millwatch::gpu {
namespace {

using namespace meters;

struct Lines {
  const int* firsts;
  const float* heat;
  const float* cool;
  int count;
};

/// A thread for each hour of the day of each row. Neighbours read neighbouring slots, and none needs another's sums.
template <int kColumns>
__global__ void __launch_bounds__(kBlock) fit_hours(HourRows rows, Lines lines, ParxFit* out) {
  const int cells = rows.count * kDayHours;
  const float* __restrict__ row = rows[min(thread_index(), cells - 1) / kDayHours];
  const int hour = thread_index() % kDayHours;
  NormalEquations<kColumns> equations;
  int count = 0;
#pragma unroll 6
  for (int line = 0; line < lines.count; ++line) {
    const float heat = __ldg(&lines.heat[line * kDayHours + hour]);
    // Every load is made, from a harmless place if need be, so that those of several lines are in flight at once.
    const int slot = min(static_cast<unsigned>(__ldg(&lines.firsts[line]) + hour), rows.hours - 1U);
    float terms[kColumns + 1];
    float check = heat + (terms[kColumns] = __ldg(&row[slot]));
#pragma unroll
    for (int lag = 1; lag <= kLags; ++lag)
      check += terms[lag - 1] = __ldg(&row[slot - lag + (slot < lag ? rows.hours : 0)]);
    if constexpr (kColumns == kWeatherColumns) {
      terms[kLags] = 1;
      terms[kLags + 1] = heat;
      terms[kLags + 2] = __ldg(&lines.cool[line * kDayHours + hour]);
    }
    double wide[kColumns + 1];
#pragma unroll
    for (int j = 0; j <= kColumns; ++j) wide[j] = isnan(check) ? 0.0F : terms[j];
    equations.add(wide);
    count += isnan(check) ? 0 : 1;
  }
  __shared__ alignas(float4) ParxFit fits[kBlock];
  fits[threadIdx.x] = fit_parx(equations, count);
  __syncthreads();
  constexpr int kParts = sizeof(ParxFit) / sizeof(float4);
  const int first = blockIdx.x * kBlock;
  for (int i = threadIdx.x; i < min(kBlock, cells - first) * kParts; i += kBlock)
    reinterpret_cast<float4*>(out + first)[i] = reinterpret_cast<const float4*>(fits)[i];
}

}  // namespace

void ParxStep::run(HourRows rows, const ParxPlan& plan, ParxFit* out) {
  const Lines lines{firsts_.upload(plan.firsts), heat_.upload(plan.heat), cool_.upload(plan.cool),
                    static_cast<int>(plan.firsts.size())};
  launch(stream_, threads(rows.count * kDayHours), plan.weather ? fit_hours<kWeatherColumns> : fit_hours<kLags>, rows,
         lines, out);
}

}  // namespace millwatch::gpu
