#include "gpu/acoustic/block_fourier.cuh"
#include "gpu/acoustic/conditioning.cuh"
#include "gpu/acoustic/trace_steps.cuh"

namespace millwatch::gpu {
namespace {

__device__ float power(float2 value) { return value.x * value.x + value.y * value.y; }

/// Right but for its last bit. sqrtf() takes ten times the instructions.
__device__ float magnitude(float2 value) {
  float result = 0;
  asm("sqrt.approx.f32 %0, %1;" : "=f"(result) : "f"(power(value)));
  return result;
}

__global__ void __launch_bounds__(kBlock) condition_traces(TraceBatch batch) {
  condition(batch, batch.length, batch.real + static_cast<std::size_t>(blockIdx.x) * batch.length);
}

__global__ void __launch_bounds__(kBlock) weigh(TraceBatch batch) {
  const int bins = bins_of(batch.length);
  const std::size_t start = static_cast<std::size_t>(blockIdx.x) * bins;
  float2* __restrict__ transform = batch.imaginary_bins + start;
  float* __restrict__ spectrum = batch.spectra + start;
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

/// A team takes one of the filter's blocks at a time. `value_of(i, load(i))` is the envelope.
template <class Load, class Value>
__device__ void summarise(const TraceBatch& batch, Team team, Load load, Value value_of) {
  const int block = batch.recipe.filter_block;
  Envelope envelope;
  OwnPeak peak;
  for (int from = threadIdx.x / team.size() * block; from < batch.length; from += kBlock / team.size() * block) {
    const int to = min(from + block, batch.length);
    float sum = 0;
    in_batches(from + team.lane(), to, team.size(), load, [&](int i, auto loaded) {
      const float value = value_of(i, loaded);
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

template <bool kKeep>
__global__ void __launch_bounds__(kBlock) summarise_traces(TraceBatch batch, Team team) {
  const std::size_t start = static_cast<std::size_t>(blockIdx.x) * batch.length;
  float* __restrict__ real = batch.real + start;
  const float* __restrict__ imaginary = batch.imaginary + start;
  summarise(
      batch, team, [&](int i) { return float2{real[i], imaginary[i]}; },
      [&](int i, float2 analytic) {
        const float value = magnitude(analytic);
        if (kKeep) real[i] = value;
        return value;
      });
}

/// Takes pairs of samples as complex points, of which a thread has `kEach`. Point k of their transform and its mirror
/// image give bin k of the trace, and point k of the transform of its Hilbert transform.
template <int kEach>
__global__ void __launch_bounds__(kBlock, 4) examine_traces(TraceBatch batch, Team team) {
  constexpr int kPoints = kEach * kBlock;
  constexpr int kLength = 2 * kPoints;
  __shared__ float2 shared[spaced(kPoints)];
  float* samples = reinterpret_cast<float*>(shared);
  const float peak = condition(batch, kLength, samples);

  float2 pairs[kEach];
  float2 points[kEach];
  each_point<kEach>([&](int i, int k) { points[i] = pairs[i] = shared[k]; });
  transform(points, shared);

  __syncthreads();
  float total = threadIdx.x == 0 ? power(points[0]) : 0;  // by Parseval, the bins have the points' power and this
  each_point<kEach>([&](int i, int k) { total += power(shared[k] = points[i]); });
  const float scale = spectrum_scale(batch.recipe.scaling, block_sum<double>(total), peak, kLength);
  float* spectrum = batch.spectra + static_cast<std::size_t>(blockIdx.x) * bins_of(kLength);
  if (threadIdx.x == 0) spectrum[kPoints] = power({points[0].x - points[0].y, 0}) * scale;
  const float2 first_root = root(threadIdx.x, kLength);
  each_point<kEach>([&](int i, int k) {
    const float2 mirror = cuConjf(shared[-k & (kPoints - 1)]);
    const float2 own_root = turned(first_root, i, 2 * kEach);
    const float2 sum = cuCaddf(points[i], mirror);
    const float2 difference = cuCmulf(own_root, cuCsubf(points[i], mirror));
    spectrum[k] = power({(sum.x + difference.y) / 2, (sum.y - difference.x) / 2}) * scale;
    // The conjugate makes the next transform an inverse one, but for signs that the envelope does not see.
    const float2 hilbert = cuCsubf(cuCmulf(cuConjf(own_root), sum), difference);
    points[i] = k == 0 ? float2{} : float2{hilbert.x / kLength, -hilbert.y / kLength};
  });
  transform(points, shared);

  __syncthreads();
  each_point<kEach>(
      [&](int i, int k) { shared[k] = {magnitude({pairs[i].x, points[i].x}), magnitude({pairs[i].y, points[i].y})}; });
  __syncthreads();
  summarise(batch, team, [&](int i) { return samples[i]; }, [](int, float value) { return value; });
  if (batch.real == nullptr) return;
  for (int i = threadIdx.x; i < kLength; i += kBlock)
    batch.real[static_cast<std::size_t>(blockIdx.x) * kLength + i] = samples[i];
}

using Kernel = void (*)(TraceBatch, Team);

Kernel examiner_for(int length) {
  switch (length) {
    case 1024:
      return examine_traces<2>;
    case 2048:
      return examine_traces<4>;
    case 4096:
      return examine_traces<8>;
    case 8192:
      return examine_traces<16>;
    default:
      return nullptr;
  }
}

Team team_for(const TraceBatch& batch) { return Team::for_values(batch.recipe.filter_block / 2); }

}  // namespace

void condition_and_pick(const Stream& stream, const TraceBatch& batch) {
  launch(stream, blocks(batch.count), condition_traces, batch);
}

void weigh_bins(const Stream& stream, const TraceBatch& batch) { launch(stream, blocks(batch.count), weigh, batch); }

void summarise_envelopes(const Stream& stream, const TraceBatch& batch, bool keep) {
  launch(stream, blocks(batch.count), keep ? summarise_traces<true> : summarise_traces<false>, batch, team_for(batch));
}

bool fits_a_block(int length) { return examiner_for(length) != nullptr; }

void examine_in_blocks(const Stream& stream, const TraceBatch& batch) {
  launch(stream, blocks(batch.count), examiner_for(batch.length), batch, team_for(batch));
}

}  // namespace millwatch::gpu
