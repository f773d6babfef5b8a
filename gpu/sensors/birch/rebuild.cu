#include "gpu/sensors/birch/rebuild.cuh"

namespace millwatch::gpu::birch {
namespace {

/// From each node to its cheapest heavier partner, or to itself if it is to stay.
struct Links {
  int* partners;
  float* costs;
  float* gaps;
  int size;
};

/// The place of the team's node in a stable sort by `key`. Counting is quadratic, but it takes one launch where a
/// radix sort takes several, and a pool is small enough for that to matter more.
template <class Key>
__device__ int rank(Team team, int size, Key key) {
  const int node = team.item();
  const auto own = key(node);
  int before = 0;
#pragma unroll 8
  for (int other = team.lane(); other < node; other += team.size()) before += key(other) <= own;
#pragma unroll 8
  for (int other = node + team.lane(); other < size; other += team.size()) before += key(other) < own;
  return team.sum(before);
}

__global__ void order_by_count(Team team, const double* counts, int size, int* heaviest_first) {
  if (team.item() >= size) return;
  // Positive doubles sort like their bits, which most cards compare much faster.
  const int place = rank(team, size, [&](int node) { return -__double_as_longlong(counts[node]); });
  if (team.lane() == 0) heaviest_first[place] = team.item();
}

__global__ void measure_links(Team team, Points nodes, const Choice* choices, const double* squares, Links links,
                              double* node_squares) {
  const int position = team.item();
  if (position >= nodes.size) return;
  const int node = nodes.id(position);
  const int partner = position == 0 ? 0 : chosen(choices[position]);
  const float distance = squared_distance(team, nodes.point(position), nodes.point(partner), nodes.tags);
  double sum = 0;
#pragma unroll 4
  for (int tag = team.lane(); tag < nodes.tags; tag += team.size()) sum += squares[node * nodes.tags + tag];
  sum = team.sum(sum);
  if (team.lane() != 0) return;

  const float weight = pair_weight(nodes.count(position), nodes.count(partner));
  const float cost = position == 0 ? INFINITY : weight * distance;
  links.partners[node] = nodes.id(partner);
  links.costs[node] = cost;
  links.gaps[node] = gap_of(cost, weight);
  node_squares[node] = sum;
}

/// The team that finds its link to be the median does the rest.
__global__ void raise_threshold(Team team, Links links, const double* node_squares, Tally tally, double* threshold,
                                double* threshold_for_host) {
  if (team.item() >= links.size) return;
  if (rank(team, links.size, [&](int node) { return links.gaps[node]; }) != (links.size - 1) / 2) return;
  double squares = 0;
#pragma unroll 16
  for (int node = team.lane(); node < links.size; node += team.size()) squares += node_squares[node];
  squares = team.sum(squares);
  if (team.lane() != 0) return;
  *threshold_for_host = *threshold = raised_threshold(tally.threshold, links.gaps[team.item()], squares / tally.rows);
}

__global__ void keep_cheapest_links(Team team, Links links, const double* threshold, int count) {
  if (team.item() >= links.size) return;
  const float limit = __double2float_rd(*threshold);
  const auto cost_within_limit = [&](int node) {
    const float cost = links.costs[node];
    return links.gaps[node] <= limit ? cost : INFINITY;
  };
  if (rank(team, links.size, cost_within_limit) >= count && team.lane() == 0) links.partners[team.item()] = team.item();
}

__global__ void follow_links(Links links, Ballots ballots) {
  const int node = thread_index();
  if (node >= links.size) return;
  int root = node;
  while (links.partners[root] != root) root = links.partners[root];
  ballots.cast(node, node, root != node ? root : links.size);
}

}  // namespace

Rebuilder::Rebuilder(const Stream& stream, const Capacity& capacity)
    : stream_(stream),
      heaviest_first_(stream, capacity.nodes),
      partners_(stream, capacity.nodes),
      costs_(stream, capacity.nodes),
      gaps_(stream, capacity.nodes),
      squares_(stream, capacity.nodes),
      threshold_(stream, 1),
      by_root_(stream, capacity.nodes, capacity.nodes) {}

double Rebuilder::rebuild(NodePool& pool, Search& search, const Tally& tally) {
  const int size = tally.nodes;
  const int merges = merges_per_rebuild(size);
  const Links links{partners_.data(), costs_.data(), gaps_.data(), size};
  Points nodes = pool.points(size);
  const Team rankers = Team::for_values(size);
  const Team measurers = Team::for_values(nodes.tags);

  launch(stream_, rankers.grid(size), order_by_count, rankers, nodes.counts, size, heaviest_first_.data());
  nodes.ids = heaviest_first_.data();
  const Choice* choices = search.cheapest_earlier_nodes(nodes);
  launch(stream_, measurers.grid(size), measure_links, measurers, nodes, choices, pool.arrays().squares, links,
         squares_.data());

  launch(stream_, rankers.grid(size), raise_threshold, rankers, links, squares_.data(), tally, threshold_.data(),
         threshold_for_host_.address());
  threshold_for_host_.post(stream_);

  launch(stream_, rankers.grid(size), keep_cheapest_links, rankers, links, threshold_.data(), merges);
  launch(stream_, threads(size), follow_links, links, by_root_.ballots());
  pool.merge(size, by_root_.sort(size, size), merges);
  return threshold_for_host_.receive();
}

}  // namespace millwatch::gpu::birch
