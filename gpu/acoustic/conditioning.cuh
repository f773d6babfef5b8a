#pragma once

#include <cub/block/block_scan.cuh>

#include "gpu/acoustic/block.cuh"
#include "gpu/acoustic/trace_steps.cuh"
#include "pipeline/acoustic/kernels/aic.hpp"
#include "pipeline/acoustic/kernels/search.hpp"

// From a trace's raw samples to its signal and its picks.
namespace millwatch::gpu {

using namespace acoustic;

/// The neighbouring samples that a thread takes where each depends on those before it.
struct Share {
  __device__ explicit Share(int length)
      : each(divide_up(length, kBlock) | 1),
        from(min(length, static_cast<int>(threadIdx.x) * each)),
        to(min(length, from + each)) {}

  /// Odd, so that a warp's threads use different banks of shared memory.
  int each;
  int from;
  int to;
};

template <class Sample>
__device__ void high_pass(const Sample* raw, int length, const HighPass& filter, const Context& context, float* x) {
  using Scan = cub::BlockScan<FilterRun, kBlock, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const Share share(length);
  FilterRun run;
  for (int i = share.from; i < share.to; ++i) run.add(filter, raw[i] - context.offset);
  Scan(storage).ExclusiveScan(run, run, FilterRun{}, FilterRun::Join{});
  FilterState state = run.after(context.filter);
  for (int i = share.from; i < share.to; ++i) x[i] = static_cast<float>(filter.step(raw[i] - context.offset, state));
  __syncthreads();
}

/// The samples end with the peak.
__device__ inline int pick_by_aic(const float* x, int length) {
  using Scan = cub::BlockScan<Moments, kBlock, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  if (length < 2 * kAicMargin) return -1;
  const Share share(length);
  Moments before;
  Moments all;
  for (int i = share.from; i < share.to; ++i) before.add(x[i]);
  Scan(storage).ExclusiveScan(before, before, Moments{}, [](const Moments& a, const Moments& b) { return a + b; }, all);
  const Aic aic(all, length, x[length - 1]);
  Lowest best{INFINITY, INT_MAX};
  for (int k = share.from; k < share.to; before.add(x[k++])) {
    if (k < kAicMargin || k > length - kAicMargin) continue;
    if (const Lowest found{aic.at(k, before), k}; found.beats(best)) best = found;
  }
  return block_reduce(best, [](const Lowest& a, const Lowest& b) { return a.beats(b) ? a : b; }).index;
}

struct Survey {
  float lowest = INFINITY;
  float highest = -INFINITY;
  Peak peak;
  int first_over = INT_MAX;

  __device__ Survey operator+(const Survey& other) const {
    return {fminf(lowest, other.lowest),
            fmaxf(highest, other.highest),
            {max(peak.key, other.peak.key)},
            min(first_over, other.first_over)};
  }
};

/// Completes a fresh context. The reading lacks its pick.
template <class Sample, bool kHighPass>
__device__ Reading condition_as(const TraceBatch& batch, int length, Context& context, float* __restrict__ x) {
  const Sample* __restrict__ raw =
      reinterpret_cast<const Sample*>(batch.raw) + static_cast<std::size_t>(blockIdx.x) * length;
  const Conditioning& conditioning = batch.recipe.conditioning;

  const bool fresh = batch.contexts == nullptr;
  if (const int count = min(conditioning.offset_samples, length); fresh && count > 0) {
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += kBlock) context.offset += raw[i];
    context.offset = block_sum(context.offset) / count;
  }
  if (kHighPass) high_pass(raw, length, conditioning.high_pass, context, x);
  const auto conditioned = [&](int i) { return kHighPass ? x[i] : static_cast<float>(raw[i] - context.offset); };

  double noise = 0;
  if (fresh) {
    const int count = min(conditioning.noise_samples, length);
    Moments moments;
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += kBlock) moments.add(conditioned(i));
    noise = block_sum(moments).deviation(count);
  }
  const float threshold = conditioning.threshold_for(noise, batch.type);

  Survey survey;
  OwnPeak peak;
  const auto load = [&](int i) { return static_cast<float>(raw[i]); };
  const auto note = [&](int i, float given, float sample) {
    if (!kHighPass) x[i] = sample;
    survey.lowest = fminf(survey.lowest, given);
    survey.highest = fmaxf(survey.highest, given);
    peak.raise(fabsf(sample), i);
    if (fabsf(sample) > threshold) survey.first_over = min(survey.first_over, i);
  };
  // The mean of 256 counts is a float, and then floats give the same result as slow doubles.
  if (const auto offset = static_cast<float>(context.offset); !kHighPass && offset == context.offset) {
    in_batches(threadIdx.x, length, kBlock, load, [&](int i, float given) { note(i, given, given - offset); });
  } else {
    in_batches(threadIdx.x, length, kBlock, load, [&](int i, float given) { note(i, given, conditioned(i)); });
  }
  survey.peak = peak.shared();
  survey = block_sum(survey);
  if (fresh) context.first = survey.first_over < length ? survey.first_over : -1;
  if (fresh || context.peak_at < 0) context.peak_at = survey.peak.index();
  return {context.offset, static_cast<float>(noise), threshold,    survey.lowest,
          survey.highest, survey.peak.value(),       context.first};
}

/// Leaves the block's trace in `x`, and begins its reading. Returns its peak. A caller may know the batch's `length`
/// as a constant.
__device__ __forceinline__ float condition(const TraceBatch& batch, int length, float* x) {
  Context context = batch.contexts == nullptr ? Context{} : batch.contexts[blockIdx.x];
  const auto as = [&]<class Sample>(Sample) {
    return batch.recipe.conditioning.high_pass.on() ? condition_as<Sample, true>(batch, length, context, x)
                                                    : condition_as<Sample, false>(batch, length, context, x);
  };
  Reading reading = batch.type == SampleType::kInt16 ? as(std::int16_t{}) : as(float{});
  const bool by_aic = batch.recipe.picker == Picker::kAic && context.first >= 0;
  reading.pick = by_aic ? pick_by_aic(x, context.peak_at + 1) : context.first;
  if (threadIdx.x == 0) batch.readings[blockIdx.x] = reading;
  return reading.peak;
}

}  // namespace millwatch::gpu
