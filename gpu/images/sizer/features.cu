#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu::sizer {
namespace {

constexpr int kGreyRows = 16;

template <int kChannels, int kBytes>
__global__ void to_grey(Batch batch, const std::uint8_t* __restrict__ pixels, Raster raster, Box region) {
  const Strip strip(batch, kGreyRows);
  int greys[kGreyRows];
#pragma unroll
  for (int row = 0; row < kGreyRows; ++row) {
    const int source = (strip.frame * raster.height + region.y + strip.top + row) * raster.width + region.x + strip.x;
    const bool real = strip.within && strip.top + row < strip.end;
    greys[row] = real ? grey_of<kChannels, kBytes>(pixels + source * kChannels * kBytes, batch.recipe.bits) : -1;
  }
  Exposure own;
#pragma unroll
  for (int row = 0; row < kGreyRows; ++row) {
    const int grey = greys[row];
    if (grey < 0) continue;
    batch.grey[batch.pixel(strip.frame, strip.x, strip.top + row)] = grey;
    own.sum += grey;
    own.lit += grey > batch.recipe.dark_level;
    own.shaded += grey < 128;
    own.saturated += grey >= kSaturatedLevel;
    own.fingerprint += fingerprint_of(batch.pixel(0, strip.x, strip.top + row), grey);
  }
  Exposure& total = batch.states[strip.frame].exposure;
  add_up(total.sum, static_cast<unsigned>(own.sum));
  add_up(total.lit, own.lit);
  add_up(total.shaded, own.shaded);
  add_up(total.saturated, own.saturated);
  add_up(total.fingerprint, own.fingerprint);
}

__global__ void to_features(Batch batch) {
  const Strip strip(batch);
  if (strip.top >= strip.end) return;
  int greys[kStripRows + 2][3];
#pragma unroll
  for (int i = 0; i < 3 * (kStripRows + 2); ++i) {
    greys[i / 3][i % 3] = batch.grey[batch.clamped(strip.frame, strip.x + i % 3 - 1, strip.top + i / 3 - 1)];
  }
  int most = 0;
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) {
    if (!strip.within || strip.top + row >= strip.end) continue;
    int window[9];
    for (int i = 0; i < 9; ++i) window[i] = greys[row + i / 3][i % 3];
    const WindowFeatures found = window_features(window);
    const int pixel = batch.pixel(strip.frame, strip.x, strip.top + row);
    batch.feature(0)[pixel] = found.range;
    batch.feature(1)[pixel] = sqrtf(found.spread);
    batch.feature(2)[pixel] = -__logf(found.alike);
    most = max(most, found.range);
  }
  most = warp_reduce(most, [](int a, int b) { return max(a, b); });
  if (strip.lane == 0) atomicMax(&batch.states[strip.frame].max_range, most);
}

}  // namespace

void find_features(const Stream& stream, const Batch& batch, const std::byte* pixels, const Raster& raster,
                   const Box& region) {
  with_layout(raster, [&]<int kChannels, int kBytes>() {
    launch(stream, Strip::grid(batch, kGreyRows), to_grey<kChannels, kBytes>, batch,
           reinterpret_cast<const std::uint8_t*>(pixels), raster, region);
  });
  launch(stream, Strip::grid(batch), to_features, batch);
}

}  // namespace millwatch::gpu::sizer
