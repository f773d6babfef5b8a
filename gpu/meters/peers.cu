#include <numeric>

#include "gpu/core/blas.hpp"
#include "gpu/meters/halves.cuh"
#include "gpu/meters/pairs.cuh"

namespace millwatch::gpu {
namespace {

using namespace meters;

constexpr int kTile = 4096;
/// The order is filled up to a multiple of this, which a warp reads at once.
constexpr int kGrain = 4 * kWarp;
/// A cosine from halves is within half of this, so a candidate that is further behind the tenth is none.
constexpr float kMargin = 3e-4F;
/// With less than this in the shared hours, a row's squares are lost beside a spike in the other's gap.
constexpr float kLeastSquares = 0.25F;
/// In place of a cosine that halves cannot give. It is above all others, so that it is looked at.
constexpr float kInDoubt = 3;
/// The squares of a smaller one are 0 as floats.
constexpr float kLeastPeak = 1e-22F;

struct Tile {
  int first;
  int count;
};

/// Of a tile's rows with another's. Squares are null where the other side has no gaps.
struct Products {
  float* values;
  const float* own_squares;
  const float* other_squares;
};

/// Turns the products into cosines, and gives them the other way round too. A block takes a square of them.
__global__ void __launch_bounds__(kBlock)
    make_cosines(Products products, Tile own, Tile other, const float* norms, float* transposed) {
  __shared__ float square[kWarp][kWarp + 1];
  const int lane = threadIdx.x % kWarp;
  const int column = blockIdx.x * kWarp + lane;
  for (int i = threadIdx.x / kWarp; i < kWarp; i += kBlock / kWarp) {
    const int row = blockIdx.y * kWarp + i;
    const int cell = row * other.count + column;
    const float own_norm = norms[own.first + row];
    const float other_norm = norms[other.first + column];
    const float a = products.own_squares != nullptr ? products.own_squares[cell] : own_norm;
    const float b = products.other_squares != nullptr ? products.other_squares[cell] : other_norm;
    const bool no_pair = own_norm == 0 || other_norm == 0 || own.first + row == other.first + column;
    square[i][lane] = products.values[cell] = no_pair ? kNoCosine
                                              : fminf(a, b) < kLeastSquares
                                                  ? kInDoubt
                                                  : products.values[cell] * rsqrtf(a * b) / kHalfPeak;
  }
  __syncthreads();
  for (int i = threadIdx.x / kWarp; i < kWarp; i += kBlock / kWarp)
    transposed[(blockIdx.x * kWarp + i) * own.count + blockIdx.y * kWarp + lane] = square[lane][i];
}

struct Search {
  HourRows rows;
  const PeerStep::Summary* summaries;
  const unsigned* masks;
  const int* order;
  int used_hours;
  int least_shared;
  /// kWarp for each place in the order, the nearest first.
  Peer* candidates;

  /// By a whole warp.
  __device__ bool share_enough(int own, int other) const {
    if (summaries[own].hours + summaries[other].hours - used_hours >= least_shared) return true;
    const std::size_t words = rows.stride / kWarp;
    int hours = 0;
    for (int i = threadIdx.x % kWarp; i < words; i += kWarp)
      hours += __popc(masks[own * words + i] & masks[other * words + i]);
    return warp_reduce(hours, [](int a, int b) { return a + b; }) >= least_shared;
  }
};

__global__ void clear_candidates(Peer* candidates, int count) {
  if (thread_index() < count) candidates[thread_index()] = {};
}

/// A warp for each row of cosines, with a lane for each of that row's candidates.
__global__ void __launch_bounds__(kBlock) keep_nearest(Search search, const float* cosines, Tile own, Tile other) {
  const int place = thread_index() / kWarp;
  const int lane = threadIdx.x % kWarp;
  const int row = search.order[own.first + place];
  if (row < 0) return;
  Peer& stored = search.candidates[(own.first + place) * kWarp + lane];
  Peer kept = stored;
  const auto bar = [&] {
    const float last = fmaxf(__shfl_sync(~0U, kept.cosine, kWarp - 1), kNoCosine + kMargin);
    return fmaxf(last, __shfl_sync(~0U, kept.cosine, kPeers - 1) - kMargin);
  };
  float to_reach = bar();
  const auto* line = reinterpret_cast<const float4*>(cosines + place * other.count) + lane;
  float4 next = line[0];
  for (int first = 0; first < other.count; first += kGrain) {
    const float four[4] = {next.x, next.y, next.z, next.w};
    if (first + kGrain < other.count) next = line[(first + kGrain) / 4];
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      for (unsigned open = __ballot_sync(~0U, four[part] >= to_reach); open != 0; open &= open - 1) {
        const int from = __ffs(open) - 1;
        Peer peer{0, __shfl_sync(~0U, four[part], from)};
        if (peer.cosine < to_reach) continue;
        peer.row = search.order[other.first + first + 4 * from + part];
        if (!search.share_enough(row, peer.row)) continue;
        if (peer.cosine == kInDoubt)
          peer.cosine = exact_cosine(search.rows[row], search.rows[peer.row], search.rows.stride, search.least_shared);
        const Peer ahead{__shfl_up_sync(~0U, kept.row, 1), __shfl_up_sync(~0U, kept.cosine, 1)};
        if (peer.is_nearer_than(kept)) kept = lane > 0 && peer.is_nearer_than(ahead) ? ahead : peer;
        to_reach = bar();
      }
    }
  }
  stored = kept;
}

/// A block for each place in the order.
__global__ void __launch_bounds__(kBlock) settle_peers(Search search, Peers* out) {
  __shared__ alignas(float4) float own[kLongestStride];
  __shared__ float exact[kWarp];
  const int row = search.order[blockIdx.x];
  const Peer* candidates = search.candidates + blockIdx.x * kWarp;
  for (int i = threadIdx.x; i < search.rows.stride / 4; i += kBlock)
    reinterpret_cast<float4*>(own)[i] = reinterpret_cast<const float4*>(search.rows[row])[i];
  __syncthreads();
  for (int i = threadIdx.x / kWarp; i < kWarp; i += kBlock / kWarp) {
    const Peer peer = candidates[i];
    const float cosine = peer.row < 0 || peer.cosine < candidates[kPeers - 1].cosine - kMargin
                             ? kNoCosine
                             : exact_cosine(own, search.rows[peer.row], search.rows.stride, search.least_shared);
    if (threadIdx.x % kWarp == 0) exact[i] = cosine;
  }
  __syncthreads();
  if (threadIdx.x >= kWarp || exact[threadIdx.x] == kNoCosine) return;
  const Peer peer{candidates[threadIdx.x].row, exact[threadIdx.x]};
  int rank = 0;
  for (int i = 0; i < kWarp; ++i) rank += Peer{candidates[i].row, exact[i]}.is_nearer_than(peer) ? 1 : 0;
  if (rank < kPeers) out[row].peers[rank] = peer;
}

/// A warp for each row.
__global__ void compare_with_all(HourRows rows, int own, int least_shared, float* out) {
  const int other = thread_index() / kWarp;
  if (other >= rows.count) return;
  const float cosine = exact_cosine(rows[own], rows[other], rows.stride, least_shared);
  if (threadIdx.x % kWarp == 0) out[other] = other == own ? kNoCosine : cosine;
}

}  // namespace

void find_cosines(const Stream& stream, HourRows rows, int row, int least_shared, float* out) {
  launch(stream, threads(rows.count * kWarp), compare_with_all, rows, row, least_shared, out);
}

void PeerStep::run(HourRows rows, int least_shared, Peers* out) {
  launch(stream_, threads(rows.count * kPeers), clear_candidates, &out->peers[0], rows.count * kPeers);
  const std::size_t words = rows.stride / kWarp;
  unsigned* masks = masks_.zeros((rows.count + 1) * words);
  Summary* summaries = summaries_.take(rows.count);
  summarise_rows(stream_, rows, summaries, masks);
  std::vector<Summary> summary_of(rows.count);
  std::vector<unsigned> used(words);
  stream_.copy(summaries, summary_of.size(), summary_of.data());
  stream_.copy(masks + rows.count * words, words, used.data());
  stream_.wait();

  const int used_hours =
      std::accumulate(used.begin(), used.end(), 0, [](int sum, unsigned word) { return sum + std::popcount(word); });
  std::vector<int> order;
  for (int row = 0; row < rows.count; ++row) {
    if (summary_of[row].hours >= least_shared && summary_of[row].largest > kLeastPeak) order.push_back(row);
  }
  // Rows without gaps of their own take a third of the work, so they are kept together.
  const auto is_whole = [&](int row) { return summary_of[row].hours == used_hours; };
  const int count = static_cast<int>(order.size());
  const int whole = static_cast<int>(std::stable_partition(order.begin(), order.end(), is_whole) - order.begin());
  const int padded = round_up(count, kGrain);
  if (count == 0) return;
  order.resize(padded, -1);

  const Search search{rows,
                      summaries,
                      masks,
                      order_.upload(order),
                      used_hours,
                      least_shared,
                      candidates_.take(static_cast<std::size_t>(padded) * kWarp)};
  launch(stream_, threads(padded * kWarp), clear_candidates, search.candidates, padded * kWarp);
  const std::size_t size = static_cast<std::size_t>(padded) * rows.stride;
  __half* memory = halves_.take(whole < count ? 3 * size : size);
  const Halves halves{memory, whole < count ? memory + size : nullptr, whole < count ? memory + 2 * size : nullptr,
                      norms_.take(padded)};
  make_halves(stream_, rows, summaries, search.order, padded, halves);

  const std::size_t cells = static_cast<std::size_t>(std::min(padded, kTile)) * std::min(padded, kTile);
  float* tiles = tiles_.take(4 * cells);
  const auto tile_at = [&](int first) { return Tile{first, std::min(kTile, padded - first)}; };
  const auto has_gaps = [&](Tile tile) { return std::min(tile.first + tile.count, count) > whole; };
  for (Tile own = tile_at(0); own.first < padded; own = tile_at(own.first + kTile)) {
    for (Tile other = tile_at(0); other.first <= own.first; other = tile_at(other.first + kTile)) {
      const auto multiply = [&](const __half* a, const __half* b, float* product) {
        dot_products(stream_, {a + static_cast<std::size_t>(own.first) * rows.stride, own.count},
                     {b + static_cast<std::size_t>(other.first) * rows.stride, other.count}, rows.stride, product);
        return product;
      };
      const Products products{multiply(halves.values, halves.values, tiles),
                              has_gaps(other) ? multiply(halves.squares, halves.valid, tiles + cells) : nullptr,
                              has_gaps(own) ? multiply(halves.valid, halves.squares, tiles + 2 * cells) : nullptr};
      float* transposed = tiles + 3 * cells;
      launch(stream_, {dim3(other.count / kWarp, own.count / kWarp)}, make_cosines, products, own, other, halves.norms,
             transposed);
      launch(stream_, threads(own.count * kWarp), keep_nearest, search, products.values, own, other);
      if (own.first != other.first)
        launch(stream_, threads(other.count * kWarp), keep_nearest, search, transposed, other, own);
    }
  }
  launch(stream_, blocks(count), settle_peers, search, out);
}

}  // namespace millwatch::gpu
