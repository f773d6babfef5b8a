#include "gpu/core/blas.hpp"
#include "gpu/sensors/birch/search.cuh"

namespace millwatch::gpu::birch {
namespace {

/// Products are taken in slabs of at most this many. Capacities play no part, since cuBLAS may order its sums by shape.
constexpr int kSlabProducts = 1 << 25;

std::size_t most_products(const Capacity& capacity) {
  if (capacity.tags <= kWidestFusedSearch) return 0;
  const std::size_t queries = round_up(std::max(capacity.batch_rows, capacity.nodes), kImageTile);
  return std::min<std::size_t>(queries * round_up(capacity.nodes, kImageTile), kSlabProducts);
}

/// A block for each query. Query q may take the first `reach + q` candidates.
__global__ void choose_from_products(const float* products, Images queries, Images candidates, int reach) {
  const int query = blockIdx.x;
  const float* dots = products + query * round_up(candidates.size, kImageTile);
  const Terms own = queries.terms[query];
  const int count = min(candidates.size, reach + query);
  Choice best = kNoChoice;
#pragma unroll 8
  for (int candidate = threadIdx.x; candidate < count; candidate += kBlock) {
    const Terms other = candidates.terms[candidate];
    const float cost = __fdividef(own.norm + other.norm - 2 * dots[candidate], own.inverse_count + other.inverse_count);
    best = min(best, choice(__float_as_int(cost), candidate));
  }
  best = warp_reduce(best, [](Choice a, Choice b) { return min(a, b); });
  if (threadIdx.x % kWarp == 0) atomicMin(&queries.choices[query], best);
}

}  // namespace

Search::Search(const Stream& stream, const Capacity& capacity)
    : stream_(stream), projector_(stream, capacity), products_(stream, most_products(capacity)) {
  // Only for compute-sanitizer's initcheck, which does not see the stores of cuBLAS's Hopper kernels.
  products_.zero();
}

const Choice* Search::cheapest_nodes(const Points& rows, const Points& nodes) {
  const Images images = projector_.project(nodes, rows);
  return choose(images.slice(round_up(nodes.size, kImageTile), rows.size), images.slice(0, nodes.size), Among::kAll);
}

const Choice* Search::cheapest_earlier_nodes(const Points& nodes) {
  const Images images = projector_.project(nodes, {}).slice(0, nodes.size);
  return choose(images, images, Among::kEarlier);
}

const Choice* Search::choose(const Images& queries, const Images& candidates, Among among) {
  if (queries.width <= kWidestFusedSearch) {
    fused_search(stream_, queries, candidates, among);
  } else {
    blas_search(queries, candidates, among);
  }
  return queries.choices;
}

void Search::blas_search(const Images& queries, const Images& candidates, Among among) {
  const int slab_queries = kSlabProducts / round_up(candidates.size, kImageTile) / kImageTile * kImageTile;
  for (int first = 0; first < queries.size; first += slab_queries) {
    const Images slab = queries.slice(first, std::min(slab_queries, queries.size - first));
    const Images reachable = among == Among::kAll ? candidates : candidates.slice(0, first + slab.size);
    dot_products(stream_, {slab.values, round_up(slab.size, kImageTile)},
                 {reachable.values, round_up(reachable.size, kImageTile)}, slab.width, products_.data());
    launch(stream_, blocks(slab.size), choose_from_products, products_.data(), slab, reachable,
           among == Among::kAll ? candidates.size : first);
  }
}

}  // namespace millwatch::gpu::birch
