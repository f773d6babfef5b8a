#include "pipeline/sensors/birch/simd.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "pipeline/sensors/birch/scheme.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/sensors/birch/simd.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace millwatch::sensors::birch::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;

// A tile holds one query per lane, so the arg-min needs no step across lanes and candidates need no packing.
// Two vectors against four candidates keep eight sums in registers. Queries are loaded four at a time.
constexpr int kLanes = hn::MaxLanes(Floats{});
constexpr int kVectors = kLanes > 1 ? 2 : 4;
constexpr int kTileQueries = kVectors * kLanes;
constexpr int kTileCandidates = 4;

HWY_INLINE float inverse_count(const Points& points, int id) {
  return points.counts != nullptr ? 1 / static_cast<float>(points.counts[id]) : 1;
}

/// Entry `position` of a list, which is padded by repeating its last entry.
HWY_INLINE int padded(std::span<const int> ids, int position) {
  return ids[std::min<std::size_t>(position, ids.size() - 1)];
}

/// Copies tags [tag, end) of four points into four neighbouring lanes.
HWY_INLINE void transpose(const float* const* points, int tag, int end, float* HWY_RESTRICT lanes) {
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> d;
  for (; tag + 4 <= end; tag += 4) {
    const auto load = [&](int point) HWY_ATTR { return hn::LoadU(d, points[point] + tag); };
    const auto low_even = hn::InterleaveLower(d, load(0), load(2));
    const auto low_odd = hn::InterleaveLower(d, load(1), load(3));
    const auto high_even = hn::InterleaveUpper(d, load(0), load(2));
    const auto high_odd = hn::InterleaveUpper(d, load(1), load(3));
    hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, lanes + tag * kTileQueries);
    hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, lanes + (tag + 1) * kTileQueries);
    hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, lanes + (tag + 2) * kTileQueries);
    hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, lanes + (tag + 3) * kTileQueries);
  }
#endif
  for (; tag < end; ++tag) {
    for (int point = 0; point < 4; ++point) lanes[tag * kTileQueries + point] = points[point][tag];
  }
}

/// Lays the queries out tag by tag, followed by their inverse counts.
void load_tile(const Points& queries, std::span<const int> ids, float* HWY_RESTRICT tile) {
  constexpr int kTagsInCache = 64;
  const int tags = queries.tags;
  std::array<const float*, kTileQueries> points;
  for (int lane = 0; lane < kTileQueries; ++lane) {
    points[lane] = queries.values + padded(ids, lane) * tags;
    tile[tags * kTileQueries + lane] = inverse_count(queries, padded(ids, lane));
  }
  for (int tag = 0; tag < tags; tag += kTagsInCache) {
    for (int lane = 0; lane < kTileQueries; lane += 4) {
      transpose(&points[lane], tag, std::min(tag + kTagsInCache, tags), tile + lane);
    }
  }
}

/// Subtracts before squaring: unlike a dot product, that keeps its precision however far the states lie apart.
HWY_INLINE void squared_distances(const float* tile, const std::array<const float*, kTileCandidates>& points, int tags,
                                  Vector (&sums)[kTileCandidates][kVectors]) {
  const Floats d;
  for (auto& candidate : sums) std::fill_n(candidate, kVectors, hn::Zero(d));
  for (int tag = 0; tag < tags; ++tag, tile += kTileQueries) {
#pragma GCC unroll 4
    for (int c = 0; c < kTileCandidates; ++c) {
      const Vector value = hn::Set(d, points[c][tag]);
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        const Vector difference = hn::Sub(hn::LoadU(d, tile + v * kLanes), value);
        sums[c][v] = hn::MulAdd(difference, difference, sums[c][v]);
      }
    }
  }
}

struct TileResult {
  std::array<float, kTileQueries> cost;
  std::array<float, kTileQueries> partner;  // node numbers are exact in a float
};

/// Lane i may take only the first `reach + i` candidates.
TileResult search_tile(const float* tile, const Points& candidates, std::span<const int> ids, int reach) {
  const Floats d;
  const int tags = candidates.tags;
  const int count = std::min<int>(ids.size(), reach + kTileQueries);
  TileResult best;
  best.cost.fill(std::numeric_limits<float>::infinity());
  best.partner.fill(-1);
  for (int first = 0; first < count; first += kTileCandidates) {
    std::array<const float*, kTileCandidates> points;
    for (int c = 0; c < kTileCandidates; ++c) points[c] = candidates.values + padded(ids, first + c) * tags;
    Vector sums[kTileCandidates][kVectors];
    squared_distances(tile, points, tags, sums);
#pragma GCC unroll 4
    for (int c = 0; c < kTileCandidates; ++c) {
      const int id = padded(ids, first + c);
      const Vector inverse = hn::Set(d, inverse_count(candidates, id));
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        const int lane = v * kLanes;
        // pair_weight(a, b) = 1 / (1/a + 1/b)
        const Vector cost = hn::Div(sums[c][v], hn::Add(hn::LoadU(d, tile + tags * kTileQueries + lane), inverse));
        const Vector least = hn::LoadU(d, &best.cost[lane]);
        const auto better = hn::And(hn::Lt(cost, least), hn::Gt(hn::Iota(d, lane), hn::Set(d, first + c - reach)));
        hn::StoreU(hn::IfThenElse(better, cost, least), d, &best.cost[lane]);
        hn::StoreU(hn::IfThenElse(better, hn::Set(d, id), hn::LoadU(d, &best.partner[lane])), d, &best.partner[lane]);
      }
    }
  }
  return best;
}

void find_cheapest(const Points& queries, std::span<const int> query_ids, const Points& candidates,
                   std::span<const int> candidate_ids, Among among, std::span<Link> links,
                   std::vector<float>& scratch) {
  const std::size_t tile_bytes = sizeof(float) * (queries.tags + 1) * kTileQueries;
  scratch.resize((tile_bytes + HWY_ALIGNMENT) / sizeof(float));
  void* start = scratch.data();
  std::size_t space = scratch.size() * sizeof(float);
  auto* tile = static_cast<float*>(std::align(HWY_ALIGNMENT, tile_bytes, start, space));

  for (std::size_t first = 0; first < query_ids.size(); first += kTileQueries) {
    const auto ids = query_ids.subspan(first, std::min<std::size_t>(kTileQueries, query_ids.size() - first));
    load_tile(queries, ids, tile);
    const auto best = search_tile(tile, candidates, candidate_ids, among == Among::kAll ? candidate_ids.size() : first);
    for (std::size_t lane = 0; lane < ids.size(); ++lane) {
      links[ids[lane]] = {.partner = static_cast<int>(best.partner[lane]), .cost = best.cost[lane]};
    }
  }
}

// The compiler vectorises these two loops for each target.
void add_row(const NodeView& node, const float* HWY_RESTRICT row, int tags) {
  const double weight = pair_weight(*node.count, 1.0);
  const double share = 1 / ++*node.count;
  for (int tag = 0; tag < tags; ++tag) {
    const double step = row[tag] - node.mean[tag];
    const double mean = node.mean[tag] + share * step;
    node.mean[tag] = mean;
    node.squares[tag] += weight * step * step;
    node.point[tag] = static_cast<float>(mean);
  }
}

void add_node(const NodeView& node, const NodeView& other, int tags) {
  const double weight = pair_weight(*node.count, *other.count);
  *node.count += *other.count;
  const double share = *other.count / *node.count;
  for (int tag = 0; tag < tags; ++tag) {
    const double step = other.mean[tag] - node.mean[tag];
    const double mean = node.mean[tag] + share * step;
    node.mean[tag] = mean;
    node.squares[tag] += other.squares[tag] + weight * step * step;
    node.point[tag] = static_cast<float>(mean);
  }
}

}  // namespace millwatch::sensors::birch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::sensors::birch {

HWY_EXPORT(find_cheapest);
HWY_EXPORT(add_row);
HWY_EXPORT(add_node);

void find_cheapest(const Points& queries, std::span<const int> query_ids, const Points& candidates,
                   std::span<const int> candidate_ids, Among among, std::span<Link> links,
                   std::vector<float>& scratch) {
  HWY_DYNAMIC_DISPATCH(find_cheapest)(queries, query_ids, candidates, candidate_ids, among, links, scratch);
}

void add_row(const NodeView& node, const float* row, int tags) { HWY_DYNAMIC_DISPATCH(add_row)(node, row, tags); }

void add_node(const NodeView& node, const NodeView& other, int tags) {
  HWY_DYNAMIC_DISPATCH(add_node)(node, other, tags);
}

}  // namespace millwatch::sensors::birch
#endif
