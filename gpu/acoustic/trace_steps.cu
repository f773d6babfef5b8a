#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "gpu/acoustic/signal.cuh"
#include "gpu/acoustic/trace_steps.cuh"
#include "pipeline/acoustic/kernels/aic.hpp"
#include "pipeline/acoustic/kernels/search.hpp"

namespace millwatch::gpu {
namespace {

using namespace acoustic;

/// Every thread gets the result, and sees what the others wrote before.
template <class T, class Combine>
__device__ T block_reduce(T value, Combine combine) {
  using Reduce = cub::BlockReduce<T, kBlock>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ cub::Uninitialized<T> result;
  value = Reduce(storage).Reduce(value, combine);
  if (threadIdx.x == 0) result.Alias() = value;
  __syncthreads();
  value = result.Alias();
  __syncthreads();
  return value;
}

template <class T>
__device__ T block_sum(T value) {
  return block_reduce(value, [](const T& a, const T& b) { return a + b; });
}

/// The neighbouring samples that a thread takes where each depends on those before it.
struct Share {
  __device__ explicit Share(int length)
      : from(min(length, static_cast<int>(threadIdx.x) * divide_up(length, kBlock))),
        to(min(length, from + divide_up(length, kBlock))) {}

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
__device__ int pick_by_aic(const float* x, int length) {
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

/// Gives `use` each index and what `load` gives for it. All loads of a batch are under way before the first is waited
/// for, which the compiler does not arrange in a loop that stores or branches.
template <class Load, class Use>
__device__ void in_batches(int from, int to, int step, Load load, Use use) {
  constexpr int kBatch = 8;
  for (; from + (kBatch - 1) * step < to; from += kBatch * step) {
    decltype(load(0)) values[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) values[i] = load(from + i * step);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) use(from + i * step, values[i]);
  }
  for (; from < to; from += step) use(from, load(from));
}

/// Of one thread's values, whose indices rise.
struct OwnPeak {
  float value = 0;
  int index = 0;

  __device__ void raise(float other, int at) {
    index = other > value ? at : index;
    value = fmaxf(value, other);
  }
  __device__ Peak shared() const {
    Peak peak;
    peak.raise(value, index);
    return peak;
  }
};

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

template <class Sample, bool kHighPass>
__global__ void __launch_bounds__(kBlock) condition_traces(TraceBatch batch) {
  const int length = batch.length;
  const std::size_t start = static_cast<std::size_t>(blockIdx.x) * length;
  const Sample* __restrict__ raw = reinterpret_cast<const Sample*>(batch.raw) + start;
  float* __restrict__ x = batch.real + start;
  const Conditioning& conditioning = batch.recipe.conditioning;

  const bool fresh = batch.contexts == nullptr;
  Context context = fresh ? Context{} : batch.contexts[blockIdx.x];
  if (const int count = min(conditioning.offset_samples, length); fresh && count > 0) {
    for (int i = threadIdx.x; i < count; i += kBlock) context.offset += raw[i];
    context.offset = block_sum(context.offset) / count;
  }
  if (kHighPass) high_pass(raw, length, conditioning.high_pass, context, x);
  // The mean of 256 counts is a float, and then floats give the same result as slow doubles.
  const auto offset = static_cast<float>(context.offset);
  const bool exact = offset == context.offset;
  const auto conditioned = [&](int i) { return kHighPass ? x[i] : static_cast<float>(raw[i] - context.offset); };

  double noise = 0;
  if (fresh) {
    const int count = min(conditioning.noise_samples, length);
    Moments moments;
    for (int i = threadIdx.x; i < count; i += kBlock) moments.add(conditioned(i));
    noise = block_sum(moments).deviation(count);
  }
  const float threshold = conditioning.threshold_for(noise, batch.type);

  Survey survey;
  OwnPeak peak;
  in_batches(
      threadIdx.x, length, kBlock, [&](int i) { return static_cast<float>(raw[i]); },
      [&](int i, float given) {
        const float sample = !kHighPass && exact ? given - offset : conditioned(i);
        if (!kHighPass) x[i] = sample;
        survey.lowest = fminf(survey.lowest, given);
        survey.highest = fmaxf(survey.highest, given);
        peak.raise(fabsf(sample), i);
        if (fabsf(sample) > threshold) survey.first_over = min(survey.first_over, i);
      });
  survey.peak = peak.shared();
  survey = block_sum(survey);
  if (fresh) context.first = survey.first_over < length ? survey.first_over : -1;
  if (fresh || context.peak_at < 0) context.peak_at = survey.peak.index();

  const bool by_aic = batch.recipe.picker == Picker::kAic && context.first >= 0;
  const int pick = by_aic ? pick_by_aic(x, context.peak_at + 1) : context.first;
  if (threadIdx.x > 0) return;
  batch.readings[blockIdx.x] = {context.offset, static_cast<float>(noise), threshold,     survey.lowest,
                                survey.highest, survey.peak.value(),       context.first, pick};
}

__global__ void __launch_bounds__(kBlock) weigh(TraceBatch batch) {
  const int bins = bins_of(batch.length);
  const std::size_t start = static_cast<std::size_t>(blockIdx.x) * bins;
  float2* __restrict__ transform = batch.imaginary_bins + start;
  float* __restrict__ spectrum = batch.spectra + start;
  const auto power = [](float2 bin) { return bin.x * bin.x + bin.y * bin.y; };
  double total = 0;
  const auto load = [&](int k) { return transform[k]; };
  in_batches(threadIdx.x, bins, kBlock, load, [&](int, float2 bin) { total += power(bin); });
  const float scale =
      spectrum_scale(batch.recipe.scaling, block_sum(total), batch.readings[blockIdx.x].peak, batch.length);

  const int last_bin = batch.recipe.last_bin(batch.length);
  const float inverse = 1.0F / batch.length;
  in_batches(threadIdx.x, bins, kBlock, load, [&](int k, float2 bin) {
    spectrum[k] = power(bin) * scale;
    const float weight = k <= last_bin ? inverse : 0;
    if (batch.real_bins != nullptr) batch.real_bins[start + k] = {bin.x * weight, bin.y * weight};
    transform[k] = k == 0 || 2 * k == batch.length ? float2{} : float2{bin.y * weight, -bin.x * weight};
  });
}

struct Envelope {
  double total = 0;
  float largest_block = 0;
  Peak peak;

  __device__ Envelope operator+(const Envelope& other) const {
    return {total + other.total, fmaxf(largest_block, other.largest_block), {max(peak.key, other.peak.key)}};
  }
};

/// A team takes one of the filter's blocks at a time.
template <bool kKeep>
__global__ void __launch_bounds__(kBlock) summarise(TraceBatch batch, Team team) {
  const std::size_t start = static_cast<std::size_t>(blockIdx.x) * batch.length;
  float* __restrict__ real = batch.real + start;
  const float* __restrict__ imaginary = batch.imaginary + start;
  const int block = batch.recipe.filter_block;
  const auto load = [&](int i) { return float2{real[i], imaginary[i]}; };
  Envelope envelope;
  OwnPeak peak;
  for (int from = threadIdx.x / team.size() * block; from < batch.length; from += kBlock / team.size() * block) {
    const int to = min(from + block, batch.length);
    float sum = 0;
    in_batches(from + team.lane(), to, team.size(), load, [&](int i, float2 analytic) {
      const float value = sqrtf(analytic.x * analytic.x + analytic.y * analytic.y);
      if (kKeep) real[i] = value;
      sum += value;
      peak.raise(value, i);
    });
    envelope.total += sum;
    sum = team.sum(sum);
    if (to - from == block) envelope.largest_block = fmaxf(envelope.largest_block, sum);
  }
  envelope.peak = peak.shared();
  envelope = block_sum(envelope);
  if (threadIdx.x > 0) return;
  batch.readings[blockIdx.x].set_envelope(envelope.total / batch.length,
                                          static_cast<double>(envelope.largest_block) / block, envelope.peak.value(),
                                          envelope.peak.index());
}

template <class Sample>
auto conditioner(bool high_pass) {
  return high_pass ? condition_traces<Sample, true> : condition_traces<Sample, false>;
}

}  // namespace

void condition_and_pick(const Stream& stream, const TraceBatch& batch) {
  const bool high_pass = batch.recipe.conditioning.high_pass.on();
  launch(stream, blocks(batch.count),
         batch.type == SampleType::kInt16 ? conditioner<std::int16_t>(high_pass) : conditioner<float>(high_pass),
         batch);
}

void weigh_bins(const Stream& stream, const TraceBatch& batch) { launch(stream, blocks(batch.count), weigh, batch); }

void summarise_envelopes(const Stream& stream, const TraceBatch& batch, bool keep) {
  launch(stream, blocks(batch.count), keep ? summarise<true> : summarise<false>, batch,
         Team::for_values(batch.recipe.filter_block / 2));
}

}  // namespace millwatch::gpu
