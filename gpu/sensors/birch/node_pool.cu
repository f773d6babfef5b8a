#include <vector>

#include "gpu/sensors/birch/node_pool.cuh"

namespace millwatch::gpu::birch {
namespace {

/// How many of the positions of evenly_spaced() lie before `position`.
__device__ int picks_before(int position, int picks, int total) {
  return static_cast<int>((2 * std::int64_t{picks} * position + total - 1) / (2 * total));
}

__global__ void seed_nodes(Team team, NodeArrays nodes, int size, Points rows, int seeds, int* left) {
  const int position = team.item();
  if (position >= rows.size) return;
  const int pick = picks_before(position, seeds, rows.size);
  if (pick == picks_before(position + 1, seeds, rows.size)) {
    if (team.lane() == 0) left[position - pick] = rows.id(position);
    return;
  }
  const int node = size + pick;
  const float* row = rows.point(position);
  if (team.lane() == 0) nodes.count[node] = 1;
#pragma unroll 4
  for (int tag = team.lane(); tag < nodes.tags; tag += team.size()) {
    const int at = node * nodes.tags + tag;
    nodes.mean[at] = nodes.point[at] = __ldg(row + tag);
    nodes.squares[at] = 0;
  }
}

/// What newcomers bring to one tag of a node, measured from its old mean.
struct Deviations {
  double count;
  double sum;
  double squares;

  __device__ void operator+=(const Deviations& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
  }
};

struct FromRows {
  const float* rows;

  __device__ Deviations operator()(const NodeArrays& nodes, int row, int tag, double mean) const {
    const double step = rows[row * nodes.tags + tag] - mean;
    return {1, step, step * step};
  }
};

struct FromNodes {
  __device__ Deviations operator()(const NodeArrays& nodes, int node, int tag, double mean) const {
    const int at = node * nodes.tags + tag;
    const double count = nodes.count[node];
    const double step = nodes.mean[at] - mean;
    return {count, count * step, nodes.squares[at] + count * step * step};
  }
};

/// A block for each node, a thread for each tag. If tags are few, each has several threads, which take turns at the
/// newcomers and then add up in a fixed order.
template <class Source>
__global__ void take_in(NodeArrays nodes, Source source, Groups groups) {
  __shared__ Deviations parts[kBlock];
  const int node = blockIdx.x;
  const int begin = groups.starts[node];
  const int end = groups.starts[node + 1];
  if (begin == end) return;

  const int columns = min(nodes.tags, kBlock);
  const int turns = min(kBlock / columns, end - begin);
  const int turn = threadIdx.x / columns;
  const double old_count = nodes.count[node];
  for (int first_tag = 0; first_tag < nodes.tags; first_tag += columns) {
    const int tag = first_tag + threadIdx.x % columns;
    const int at = node * nodes.tags + tag;
    const bool busy = turn < turns && tag < nodes.tags;
    const double mean = busy ? nodes.mean[at] : 0;
    Deviations total{};
#pragma unroll 4
    for (int i = busy ? begin + turn : end; i < end; i += turns) total += source(nodes, groups.items[i], tag, mean);
    if (turn > 0) parts[threadIdx.x] = total;  // only if one pass covers all tags
    __syncthreads();
    if (!busy || turn > 0) continue;

    for (int other = 1; other < turns; ++other) total += parts[other * columns + threadIdx.x];
    const double count = old_count + total.count;
    const double shift = total.sum / count;
    nodes.mean[at] = mean + shift;
    nodes.point[at] = static_cast<float>(mean + shift);
    nodes.squares[at] += total.squares - shift * total.sum;
    if (tag == 0) nodes.count[node] = count;
  }
}

/// `merged_first` lists the merged nodes, then the others by number. A block for each merged node: if it leaves the
/// n-th hole among the places that stay, the n-th node from the end moves in.
__global__ void fill_holes(NodeArrays nodes, int size, const int* merged_first) {
  const int kept = size - gridDim.x;
  const int hole = merged_first[blockIdx.x];
  if (hole >= kept) return;
  int holes_before = 0;
  for (int first = 0; first < blockIdx.x; first += kBlock) {
    const int i = first + threadIdx.x;
    holes_before += __syncthreads_count(i < blockIdx.x && merged_first[i] < kept);
  }
  const int mover = merged_first[size - 1 - holes_before];
  if (threadIdx.x == 0) nodes.count[hole] = nodes.count[mover];
  for (int tag = threadIdx.x; tag < nodes.tags; tag += kBlock) {
    const int from = mover * nodes.tags + tag;
    const int to = hole * nodes.tags + tag;
    nodes.mean[to] = nodes.mean[from];
    nodes.squares[to] = nodes.squares[from];
    nodes.point[to] = nodes.point[from];
  }
}

}  // namespace

NodePool::NodePool(const Stream& stream, const Capacity& capacity)
    : stream_(stream),
      tags_(capacity.tags),
      count_(stream, capacity.nodes),
      mean_(stream, capacity.nodes * tags_),
      squares_(stream, mean_.size()),
      point_(stream, mean_.size()) {}

void NodePool::seed(int size, const Points& rows, int seeds, int* left) {
  const Team team = Team::for_values(tags_);
  launch(stream_, team.grid(rows.size), seed_nodes, team, arrays(), size, rows, seeds, left);
}

void NodePool::absorb(int size, const float* rows, Groups groups) {
  launch(stream_, blocks(size), take_in<FromRows>, arrays(), FromRows{rows}, groups);
}

void NodePool::merge(int size, Groups groups, int merges) {
  launch(stream_, blocks(size), take_in<FromNodes>, arrays(), FromNodes{}, groups);
  launch(stream_, blocks(merges), fill_holes, arrays(), size, groups.items);
}

void NodePool::download(int size, sensors::MicroClusters& out) const {
  out.count.resize(size);
  out.mean.resize(size * tags_);
  out.squares.resize(size * tags_);
  stream_.copy(count_.data(), out.count.size(), out.count.data());
  stream_.copy(mean_.data(), out.mean.size(), out.mean.data());
  stream_.copy(squares_.data(), out.squares.size(), out.squares.data());
  stream_.wait();
}

void NodePool::upload(const sensors::MicroClusters& nodes) {
  const std::vector<float> points(nodes.mean.begin(), nodes.mean.end());
  stream_.copy(nodes.count.data(), nodes.count.size(), count_.data());
  stream_.copy(nodes.mean.data(), nodes.mean.size(), mean_.data());
  stream_.copy(nodes.squares.data(), nodes.squares.size(), squares_.data());
  stream_.copy(points.data(), points.size(), point_.data());
  stream_.wait();
}

}  // namespace millwatch::gpu::birch
