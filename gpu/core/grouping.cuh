#pragma once

#include "gpu/core/buffers.hpp"

namespace millwatch::gpu {

/// Where a kernel says which group each item belongs to.
struct Ballots {
  unsigned* groups;
  int* items;

  __device__ void cast(int position, int item, int group) const {
    groups[position] = group;
    items[position] = item;
  }
};

/// Group g is items[starts[g]] to items[starts[g + 1] - 1]. The items of no group follow the last group.
struct Groups {
  const int* items;
  const int* starts;
};

/// Sorts items into groups and keeps their order within each, so that sums over a group repeat to the bit.
class Grouping {
 public:
  Grouping(const Stream& stream, int max_items, int max_groups);

  Ballots ballots() const { return {cast_groups_.data(), cast_items_.data()}; }
  /// Enqueues the sort of the first `items` ballots. A ballot for group number `groups` means no group.
  Groups sort(int items, int groups);
  /// How many items the last sort put in a group. Waits for that sort, but not for later work.
  int grouped() const { return grouped_.receive(); }

 private:
  const Stream& stream_;
  DeviceBuffer<unsigned> cast_groups_;
  DeviceBuffer<unsigned> sorted_groups_;
  DeviceBuffer<int> cast_items_;
  DeviceBuffer<int> sorted_items_;
  DeviceBuffer<int> starts_;
  DeviceBuffer<std::byte> scratch_;
  Mailbox<int> grouped_;
};

}  // namespace millwatch::gpu
