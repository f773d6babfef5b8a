#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "gpu/core/grouping.cuh"
#include "gpu/core/launch.cuh"

namespace millwatch::gpu {
namespace {

int key_bits(int groups) { return std::bit_width(static_cast<unsigned>(groups)); }

std::size_t scratch_bytes(int items, int groups) {
  std::size_t bytes = 0;
  check(cub::DeviceRadixSort::SortPairs<unsigned, int>(nullptr, bytes, nullptr, nullptr, nullptr, nullptr, items, 0,
                                                       key_bits(groups)),
        "plan a sort");
  return bytes;
}

__global__ void find_starts(const unsigned* sorted, int items, int groups, int* starts, int* grouped) {
  const int group = thread_index();
  if (group > groups) return;
  starts[group] = thrust::lower_bound(thrust::seq, sorted, sorted + items, static_cast<unsigned>(group)) - sorted;
  if (group == groups) *grouped = starts[group];
}

}  // namespace

Grouping::Grouping(const Stream& stream, int max_items, int max_groups)
    : stream_(stream),
      cast_groups_(stream, max_items),
      sorted_groups_(stream, max_items),
      cast_items_(stream, max_items),
      sorted_items_(stream, max_items),
      starts_(stream, max_groups + 1),
      scratch_(stream, scratch_bytes(max_items, max_groups)) {}

Groups Grouping::sort(int items, int groups) {
  std::size_t bytes = scratch_.size();
  check(cub::DeviceRadixSort::SortPairs(scratch_.data(), bytes, cast_groups_.data(), sorted_groups_.data(),
                                        cast_items_.data(), sorted_items_.data(), items, 0, key_bits(groups),
                                        stream_.get()),
        "sort");
  launch(stream_, threads(groups + 1), find_starts, sorted_groups_.data(), items, groups, starts_.data(),
         grouped_.address());
  grouped_.post(stream_);
  return {sorted_items_.data(), starts_.data()};
}

}  // namespace millwatch::gpu
