#pragma once

#include "gpu/sensors/birch/images.cuh"

namespace millwatch::gpu::birch {

/// Up to this many tags, writing the products out would cost more than computing them, so one kernel also takes the
/// arg-min. Beyond it cuBLAS is faster.
inline constexpr int kWidestFusedSearch = 64;

/// Enqueues the choices of the queries. With kAll they must be rows; with kEarlier they are the candidates themselves.
void fused_search(const Stream& stream, const Images& queries, const Images& candidates, Among among);

/// Finds cheapest partners on the tensor cores. Each call enqueues its work and returns a Choice for each position of
/// the asking list, valid until the next call.
class Search {
 public:
  Search(const Stream& stream, const Capacity& capacity);

  void begin_batch(const Points& rows, const Points& nodes) { projector_.frame(rows, nodes); }
  const Choice* cheapest_nodes(const Points& rows, const Points& nodes);
  /// Each node looks only at those listed before it. The first one's choice means nothing.
  const Choice* cheapest_earlier_nodes(const Points& nodes);

 private:
  const Choice* choose(const Images& queries, const Images& candidates, Among among);
  void blas_search(const Images& queries, const Images& candidates, Among among);

  const Stream& stream_;
  Projector projector_;
  DeviceBuffer<float> products_;
};

}  // namespace millwatch::gpu::birch
