#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu::sizer {
namespace {

// A thread sums the terms of one dy for four neighbouring columns, so that nine loads feed 180 products.
constexpr int kTileWidth = 4 * kWarp;
constexpr int kTileRows = 8;
constexpr int kBlockRows = 48;
constexpr int kTileThreads = 3 * kWarp;
/// So many threads share the sum of one term, in the kernels that have a thread for each.
constexpr int kSlices = 7;
constexpr int kEntries = kVariables * kVariables;

__host__ __device__ int tile_blocks(const Batch& batch) {
  return divide_up(batch.width, kTileWidth) * divide_up(batch.height, kBlockRows);
}

/// The mean of a sample, which every whole warp finds alike. A constant feature less this is exactly 0.
__device__ float pivot_of(const Batch& batch, int frame, int feature) {
  const int lane = threadIdx.x % kWarp;
  const int pixel = batch.pixel(frame, (2 * (lane * 13 % kWarp) + 1) * batch.width / (2 * kWarp),
                                (2 * lane + 1) * batch.height / (2 * kWarp));
  return static_cast<float>(warp_sum<double>(batch.feature(feature)[pixel]) / kWarp);
}

__global__ void __launch_bounds__(kTileThreads) sum_tiles(Batch batch, float* partials) {
  __shared__ __align__(16) float tile[kFeatures][kTileRows + 2][kTileWidth + 4];
  const int frame = blockIdx.y;
  const int lane = threadIdx.x % kWarp;
  const int warp = threadIdx.x / kWarp;  // it loads the feature of that number, and sums for that dy
  const int left = blockIdx.x % divide_up(batch.width, kTileWidth) * kTileWidth;
  const int first = blockIdx.x / divide_up(batch.width, kTileWidth) * kBlockRows;
  const int end = min(first + kBlockRows, batch.height);
  const float pivot = pivot_of(batch, frame, warp);
  const float* __restrict__ feature = batch.feature(warp);

  float sums[kFeatures][kFeatures][5] = {};
  float plain[kFeatures] = {};
  for (int top = first; top < end; top += kTileRows) {
    __syncthreads();
#pragma unroll
    for (int row = 0; row < kTileRows + 2; ++row) {
#pragma unroll
      for (int part = 0; part < 5; ++part) {
        const int column = part * kWarp + lane;
        if (column < kTileWidth + 4)
          tile[warp][row][column] = __ldg(&feature[batch.clamped(frame, left + column - 2, top + row)]) - pivot;
      }
    }
    __syncthreads();
    for (int row = 0; row < min(kTileRows, end - top); ++row) {
      float own[kFeatures][4];
      for (int f = 0; f < kFeatures; ++f) {
        const auto* pairs = reinterpret_cast<const float2*>(&tile[f][row][4 * lane + 2]);
        const float values[4] = {pairs[0].x, pairs[0].y, pairs[1].x, pairs[1].y};
        for (int i = 0; i < 4; ++i) plain[f] += own[f][i] = left + 4 * lane + i < batch.width ? values[i] : 0;
      }
#pragma unroll
      for (int g = 0; g < kFeatures; ++g) {
        const auto* fours = reinterpret_cast<const float4*>(&tile[g][row + warp][4 * lane]);
        const float4 a = fours[0];
        const float4 b = fours[1];
        const float partner[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
#pragma unroll
        for (int n = 0; n < kFeatures * 5 * 4; ++n)
          sums[n / 20][g][n % 5] += own[n / 20][n / 5 % 4] * partner[n / 5 % 4 + n % 5];
      }
    }
  }

  float* out = partials + (frame * gridDim.x + blockIdx.x) * kTerms;
#pragma unroll
  for (int n = 0; n < kFeatures * kFeatures * 5; ++n) {
    const float sum = warp_sum(sums[n / 15][n / 5 % 3][n % 5]);
    if (lane == 0) out[lag_term(n / 15, n / 5 % 3, n % 5 - 2, warp)] = sum;
  }
  for (int f = 0; f < kFeatures; ++f) {
    const float sum = warp_sum(plain[f]);
    if (threadIdx.x == 0) out[kLagTerms + f] = sum;
  }
}

/// A block for each pair of a set of rows and a set of columns. The first one adds up the tiles.
__global__ void __launch_bounds__(1024) sum_lines(Batch batch, const float* partials, Moments* moments) {
  __shared__ float pivots[kFeatures];
  __shared__ double slices[kSlices][kTerms];
  const int frame = blockIdx.y;
  if (threadIdx.x < kFeatures * kWarp) {
    const float pivot = pivot_of(batch, frame, threadIdx.x / kWarp);
    if (threadIdx.x % kWarp == 0) pivots[threadIdx.x / kWarp] = pivot;
  }
  __syncthreads();

  const int rows = blockIdx.x / kLineSets;
  const int columns = blockIdx.x % kLineSets;
  const int term = threadIdx.x % kTerms;
  const int slice = threadIdx.x / kTerms;
  if (blockIdx.x == 0) {
    double sum = 0;
    for (int tile = slice; tile < tile_blocks(batch); tile += kSlices)
      sum += partials[(frame * tile_blocks(batch) + tile) * kTerms + term];
    slices[slice][term] = sum;
  } else {
    const bool plain = term >= kLagTerms;
    const int f = plain ? term - kLagTerms : term / 15 % 3;
    const int g = term / 5 % 3;
    const auto value = [&](int feature, int x, int y) {
      return batch.feature(feature)[batch.clamped(frame, x, y)] - pivots[feature];
    };
    const int length = rows == kAll ? batch.height : columns == kAll ? batch.width : 1;
    double sum = 0;
#pragma unroll 8
    for (int i = slice; i < length; i += kSlices) {
      const int x = columns == kAll ? i : line_at(columns, batch.width);
      const int y = rows == kAll ? i : line_at(rows, batch.height);
      sum += value(f, x, y) * (plain ? 1 : value(g, x + term % 5 - 2, y + term / 45));
    }
    slices[slice][term] = sum;
  }
  __syncthreads();
  if (slice > 0) return;
  double total = 0;
  for (int i = 0; i < kSlices; ++i) total += slices[i][term];
  moments[frame].sums[rows][columns][term] = total;
}

/// A block for each frame, and a thread for each entry of its correlations.
__global__ void __launch_bounds__(1024) solve(Batch batch, const Moments* all_moments) {
  __shared__ double scales[kVariables];
  __shared__ double correlations[kVariables][kVariables];
  __shared__ double power[kVariables][kVariables];
  const int frame = blockIdx.x;
  const Moments& moments = all_moments[frame];
  const double pixels = batch.pixels();
  const int i = threadIdx.x / kVariables;
  const int j = threadIdx.x % kVariables;
  if (i == 0) scales[j] = moments.scale(j, pixels);
  __syncthreads();
  power[i][j] = correlations[i][j] = moments.scatter(i, j, pixels) * scales[i] * scales[j];
  __syncthreads();
  for (int round = 0; round < kSquarings; ++round) {
    double trace = 0;
    double entry = 0;
    for (int k = 0; k < kVariables; ++k) {
      trace += power[k][k];
      entry += power[i][k] * power[k][j];
    }
    if (trace == 0) return;  // every variable is constant, and so is the score
    __syncthreads();
    power[i][j] = entry / (trace * trace);
    __syncthreads();
  }
  if (threadIdx.x >= kWarp) return;

  int largest = 0;
  for (int k = 0; k < kVariables; ++k) largest = power[k][k] > power[largest][largest] ? k : largest;
  const double* axis = power[largest];
  const double own = i == 0 ? axis[j] : 0;
  double image = 0;
  for (int k = 0; k < kVariables; ++k) image += correlations[k][j] * axis[k];
  const double norm = warp_sum(own * own);
  const double lambda1 = warp_sum(own * image) / norm;
  const double weight = copysign(sqrt((pixels - 1) / norm), warp_sum(own)) * own * scales[j];
  double mean = moments.sum(j) / pixels;
  for (int f = 0; f < kFeatures; ++f) mean += pivot_of(batch, frame, f) * (Variable(j).feature == f);
  // Of the rounded weights, so that their rounding does not shift the score.
  const double bias = -warp_sum(static_cast<float>(weight) * mean);

  FrameState& state = batch.states[frame];
  if (i == 0) state.filter.weights[j] = static_cast<float>(weight);
  if (threadIdx.x > 0) return;
  state.filter.bias = static_cast<float>(bias);
  state.lambda1 = lambda1;
}

__global__ void mark(Batch batch, float threshold) {
  const Strip strip(batch);
  if (strip.top >= strip.end) return;
  const FrameState& state = batch.states[strip.frame];
  const ScoreFilter filter = state.filter;
  float scores[kStripRows];
  for (float& score : scores) score = filter.bias;
  // Each value is loaded once, and goes into the scores of three rows.
#pragma unroll
  for (int row = 0; row < kStripRows + 2; ++row) {
#pragma unroll
    for (int n = 0; n < 9; ++n) {
      const float value = batch.feature(n / 3)[batch.clamped(strip.frame, strip.x + n % 3 - 1, strip.top + row - 1)];
#pragma unroll
      for (int dy = 0; dy < 3; ++dy) {
        if (row >= dy && row - dy < kStripRows) scores[row - dy] += filter.weights[9 * dy + n] * value;
      }
    }
  }
  const bool blank = state.max_range <= batch.recipe.blank_range;
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) {
    if (strip.top + row < strip.end) strip.write_mask(batch, strip.top + row, !blank && scores[row] > threshold);
  }
}

}  // namespace

int partial_sums(const Batch& batch) { return tile_blocks(batch) * kTerms; }

void mark_edges(const Stream& stream, const Batch& batch, float threshold, float* partials, Moments* moments) {
  launch(stream, {dim3(tile_blocks(batch), batch.frames), kTileThreads}, sum_tiles, batch, partials);
  launch(stream, {dim3(kLineSets * kLineSets, batch.frames), kSlices * kTerms}, sum_lines, batch, partials, moments);
  launch(stream, {dim3(batch.frames), kEntries}, solve, batch, moments);
  launch(stream, Strip::grid(batch), mark, batch, threshold);
}

}  // namespace millwatch::gpu::sizer
