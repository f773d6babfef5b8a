#pragma once

#include "gpu/core/buffers.hpp"
#include "gpu/core/grouping.cuh"
#include "gpu/sensors/birch/points.cuh"

namespace millwatch::gpu::birch {

/// Laid out like MicroClusters. `point` is the mean rounded for the search.
struct NodeArrays {
  double* count;
  double* mean;
  double* squares;
  float* point;
  int tags;
};

/// The nodes on the device, numbered from 0 without holes. The caller keeps their number, `size`.
class NodePool {
 public:
  NodePool(const Stream& stream, const Capacity& capacity);

  NodeArrays arrays() const { return {count_.data(), mean_.data(), squares_.data(), point_.data(), tags_}; }
  Points points(int size) const { return {point_.data(), tags_, size, nullptr, count_.data()}; }

  /// Appends `seeds` evenly spaced rows as nodes, and lists the others in `left`.
  void seed(int size, const Points& rows, int seeds, int* left);
  /// Adds to each node its group of rows.
  void absorb(int size, const float* rows, Groups groups);
  /// Adds to each node its group of other nodes, `merges` in all, and fills their places from the end.
  void merge(int size, Groups groups, int merges);

  /// Unlike the others, these two wait for the stream.
  void download(int size, sensors::MicroClusters& out) const;
  void upload(const sensors::MicroClusters& nodes);

 private:
  const Stream& stream_;
  int tags_;
  DeviceBuffer<double> count_;
  DeviceBuffer<double> mean_;
  DeviceBuffer<double> squares_;
  DeviceBuffer<float> point_;
};

}  // namespace millwatch::gpu::birch
