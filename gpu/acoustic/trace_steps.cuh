#pragma once

#include "gpu/core/stream.hpp"
#include "pipeline/acoustic/kernels/examiner.hpp"

// The examiner's steps between its transforms. Each enqueues a block for every trace.
namespace millwatch::gpu {

/// Some traces on the device, and the memory for their steps.
struct TraceBatch {
  const std::byte* raw;
  acoustic::SampleType type;
  int count;
  int length;
  acoustic::Recipe recipe;
  /// May be null.
  const acoustic::Context* contexts;
  acoustic::Reading* readings;
  float* spectra;

  /// The conditioned traces, and in the end the real parts of the analytic signals; and their imaginary parts.
  float* real;
  float* imaginary;
  /// The transforms of those. The first is null without a low-pass.
  float2* real_bins;
  float2* imaginary_bins;
};

/// Fills `real`, and begins the readings.
void condition_and_pick(const Stream& stream, const TraceBatch& batch);
/// From the traces' transforms in `imaginary_bins`: the spectra, and the transforms of the analytic signals.
void weigh_bins(const Stream& stream, const TraceBatch& batch);
/// Completes the readings. With `keep`, it leaves the envelopes in `real`.
void summarise_envelopes(const Stream& stream, const TraceBatch& batch, bool keep);

bool fits_a_block(int length);
/// All those steps and the transforms at once, in shared memory, for such a length without a low-pass. Of the memory
/// for the steps it uses only `real`, for the envelopes, and that may be null.
void examine_in_blocks(const Stream& stream, const TraceBatch& batch);

}  // namespace millwatch::gpu
