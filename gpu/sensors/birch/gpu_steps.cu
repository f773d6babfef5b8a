#include "gpu/sensors/birch/gpu_steps.cuh"

namespace millwatch::gpu::birch {
namespace {

__global__ void admit_rows(Team team, Points rows, Points nodes, const Choice* choices, double threshold,
                           Ballots ballots) {
  const int position = team.item();
  if (position >= rows.size) return;
  const int node = chosen(choices[position]);
  const float distance = squared_distance(team, rows.point(position), nodes.point(node), rows.tags);
  if (team.lane() != 0) return;
  // A row's pair weight is under 1, so its gap is its cost.
  const float gap = pair_weight(nodes.count(node), 1.0F) * distance;
  ballots.cast(position, rows.id(position), gap <= threshold ? node : nodes.size);
}

}  // namespace

GpuSteps::GpuSteps(const Stream& stream, const Capacity& capacity)
    : stream_(stream),
      pool_(stream, capacity),
      search_(stream, capacity),
      rebuilder_(stream, capacity),
      by_node_(stream, capacity.batch_rows, capacity.nodes),
      unseeded_{{DeviceBuffer<int>(stream, capacity.batch_rows), DeviceBuffer<int>(stream, capacity.batch_rows)}} {}

void GpuSteps::begin_batch(const Tally& tally, const Points& rows) {
  pending_ = rows;
  search_.begin_batch(rows, pool_.points(tally.nodes));
}

int GpuSteps::absorb(const Tally& tally, int pending) {
  const Points nodes = pool_.points(tally.nodes);
  const Choice* choices = search_.cheapest_nodes(pending_, nodes);
  const Team team = Team::for_values(nodes.tags);
  launch(stream_, team.grid(pending), admit_rows, team, pending_, nodes, choices, tally.threshold, by_node_.ballots());
  const Groups groups = by_node_.sort(pending, nodes.size);
  pool_.absorb(nodes.size, pending_.values, groups);

  const int absorbed = by_node_.grouped();
  pending_.ids = groups.items + absorbed;
  pending_.size = pending - absorbed;
  return absorbed;
}

void GpuSteps::seed(const Tally& tally, int pending, int seeds) {
  int* left = unseeded_[pending_.ids == unseeded_[0].data() ? 1 : 0].data();
  pool_.seed(tally.nodes, pending_, seeds, left);
  pending_.ids = left;
  pending_.size = pending - seeds;
}

}  // namespace millwatch::gpu::birch
