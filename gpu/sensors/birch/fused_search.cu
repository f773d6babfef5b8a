// The search for narrow rows: dot products on the tensor cores, with the arg-min taken straight from their registers.
//
// One mma instruction multiplies 16 queries by 8 candidates over 16 tags. The warp's threads form 8 quads. Quad g
// supplies queries g and g + 8 and candidate g, a quarter of the tags per thread, and its thread t receives the
// products of those two queries with candidates 2t and 2t + 1. A dot product does not mind which tags a thread
// supplies, so each takes a contiguous quarter.

#include "gpu/sensors/birch/search.cuh"

namespace millwatch::gpu::birch {
namespace {

constexpr int kQuad = 4;
constexpr int kQuads = kWarp / kQuad;
constexpr int kTagsPerStep = 16;
constexpr int kThreadQueries = 8;
constexpr int kWarpQueries = kThreadQueries * kQuads;
constexpr int kThreads = kImageTile / kWarpQueries * kWarp;

/// Asking for no more than this leaves the compiler the registers to keep several products in flight.
constexpr int kResidentBlocks = 3;

/// Candidates pass through shared memory this many at a time.
constexpr int kStage = 128;
/// Within a stage, a cost's lowest bits give way to the candidate's offset, so that a plain minimum carries both.
constexpr int kOffsetMask = kStage - 1;

/// Enough blocks to fill a large card several times. Few queries get there by splitting the candidates.
constexpr int kWantedBlocks = 4096;

template <int kSteps>
struct alignas(16) Quarter {
  uint2 steps[kSteps];  // four halves each
};

template <int kSteps>
struct Stage {
  Quarter<kSteps> quarters[kStage * kQuad];
  alignas(16) float2 factors[kStage];
};

/// sums += {upper, lower} x candidate, for 16 tags.
__device__ void multiply_add(float4& sums, uint2 upper, uint2 lower, uint2 candidate) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(candidate.x), "r"(candidate.y));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(candidate.x), "r"(candidate.y));
#endif
}

template <int kSteps>
struct Query {
  Quarter<kSteps> quarter;
  Terms terms;
  int position;
  int best_key = INT_MAX;
  int best_stage = 0;
};

// Sums start from minus half the query's norm, so a squared distance is the candidate's norm - 2 sum.

/// A row's pair weight depends on the node alone, which leaves one multiply-add per pair.
struct RowToNode {
  __device__ static int candidates_needed(int candidates) { return candidates; }
  __device__ static float2 factors(Terms node) {
    const float weight = 1 / (1 + node.inverse_count);
    return {-2 * weight, weight * node.norm};
  }
  __device__ static float cost(float sum, float2 factors, Terms /*query*/, bool /*earlier*/) {
    return fmaf(sum, factors.x, factors.y);
  }
};

struct NodeToEarlierNode {
  __device__ static int candidates_needed(int candidates) { return min(candidates, (blockIdx.x + 1) * kImageTile); }
  __device__ static float2 factors(Terms node) { return {node.norm, node.inverse_count}; }
  __device__ static float cost(float sum, float2 factors, Terms query, bool earlier) {
    return earlier ? __fdividef(factors.x - 2 * sum, factors.y + query.inverse_count) : INFINITY;
  }
};

template <class Pairing, int kSteps>
__device__ void load_stage(Stage<kSteps>& stage, const Images& candidates, int first) {
  const auto* quarters = reinterpret_cast<const Quarter<kSteps>*>(candidates.values) + first * kQuad;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kStage * kQuad; i += kThreads) stage.quarters[i + threadIdx.x] = quarters[i + threadIdx.x];
  static_assert(kThreads == kStage);
  stage.factors[threadIdx.x] = Pairing::factors(candidates.terms[first + threadIdx.x]);
  __syncthreads();
}

/// The lesser of `key` and the keys of two neighbouring candidates, the first of which is at `offset`.
template <class Pairing, int kSteps>
__device__ int least_key(int key, const Query<kSteps>& query, float2 sums, float4 factors, int position, int offset) {
  const float even = Pairing::cost(sums.x, {factors.x, factors.y}, query.terms, position < query.position);
  const float odd = Pairing::cost(sums.y, {factors.z, factors.w}, query.terms, position + 1 < query.position);
  return __vimin3_s32(key, (__float_as_int(even) & ~kOffsetMask) | offset,
                      (__float_as_int(odd) & ~kOffsetMask) | (offset + 1));
}

template <class Pairing, int kSteps>
__device__ void search_stage(const Stage<kSteps>& stage, int first, Query<kSteps> (&queries)[kThreadQueries]) {
  int keys[kThreadQueries];
#pragma unroll
  for (int& key : keys) key = INT_MAX;

#pragma unroll
  for (int tile = 0; tile < kStage; tile += kQuads) {
    const Quarter<kSteps> candidate = stage.quarters[tile * kQuad + threadIdx.x % kWarp];
    const int offset = tile + 2 * (threadIdx.x % kQuad);
    const float4 factors = *reinterpret_cast<const float4*>(&stage.factors[offset]);
#pragma unroll
    for (int q = 0; q < kThreadQueries; q += 2) {
      const auto& upper = queries[q];
      const auto& lower = queries[q + 1];
      float4 sums{-upper.terms.norm / 2, -upper.terms.norm / 2, -lower.terms.norm / 2, -lower.terms.norm / 2};
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        multiply_add(sums, upper.quarter.steps[step], lower.quarter.steps[step], candidate.steps[step]);
      }
      keys[q] = least_key<Pairing>(keys[q], upper, {sums.x, sums.y}, factors, first + offset, offset);
      keys[q + 1] = least_key<Pairing>(keys[q + 1], lower, {sums.z, sums.w}, factors, first + offset, offset);
    }
  }

#pragma unroll
  for (int q = 0; q < kThreadQueries; ++q) {
    if (keys[q] >= queries[q].best_key) continue;
    queries[q].best_key = keys[q];
    queries[q].best_stage = first;
  }
}

/// Block (x, y) holds tile x of the queries in registers, and takes every gridDim.y-th stage of the candidates.
template <class Pairing, int kSteps>
__global__ __launch_bounds__(kThreads, kResidentBlocks) void search(Images askers, Images candidates) {
  __shared__ Stage<kSteps> stage;
  const int needed = Pairing::candidates_needed(candidates.size);
  if (blockIdx.y * kStage >= needed) return;

  Query<kSteps> queries[kThreadQueries];
  const int first_query = blockIdx.x * kImageTile + threadIdx.x / kWarp * kWarpQueries + threadIdx.x % kWarp / kQuad;
#pragma unroll
  for (int q = 0; q < kThreadQueries; ++q) {
    const int position = first_query + q * kQuads;
    const auto* quarters = reinterpret_cast<const Quarter<kSteps>*>(askers.values) + position * kQuad;
    queries[q] = {quarters[threadIdx.x % kQuad], askers.terms[position], position};
  }

  for (int first = blockIdx.y * kStage; first < needed; first += gridDim.y * kStage) {
    load_stage<Pairing>(stage, candidates, first);
    search_stage<Pairing>(stage, first, queries);
  }

#pragma unroll
  for (const auto& query : queries) {
    Choice best = choice(query.best_key, query.best_stage + (query.best_key & kOffsetMask));
    for (int step = 1; step < kQuad; step *= 2) best = min(best, __shfl_xor_sync(~0U, best, step));
    if (threadIdx.x % kQuad == 0) atomicMin(&askers.choices[query.position], best);
  }
}

template <class Pairing>
auto kernel_for(int width) {
  return width == kWidestFusedSearch ? search<Pairing, kWidestFusedSearch / kTagsPerStep>
                                     : search<Pairing, image_width(1) / kTagsPerStep>;
}

}  // namespace

void fused_search(const Stream& stream, const Images& queries, const Images& candidates, Among among) {
  const int tiles = divide_up(queries.size, kImageTile);
  const int splits = std::clamp(kWantedBlocks / tiles, 1, divide_up(candidates.size, kStage));
  const auto kernel =
      among == Among::kAll ? kernel_for<RowToNode>(queries.width) : kernel_for<NodeToEarlierNode>(queries.width);
  launch(stream, {dim3(tiles, splits), kThreads}, kernel, queries, candidates);
}

}  // namespace millwatch::gpu::birch
