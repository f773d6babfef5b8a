#pragma once

#include <utility>

#include "gpu/core/stream.hpp"

namespace millwatch::gpu {

/// Work that is the same each time, down to its arguments, and so can be recorded and enqueued again with one call.
class Graph {
 public:
  Graph() = default;
  ~Graph() {
    if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// `enqueue` gives the stream the work, and neither waits nor allocates.
  template <class Enqueue>
  void run(const Stream& stream, Enqueue enqueue) {
    // Recording costs more than launching, so it waits until the work comes again.
    if (std::exchange(seen_, true) && graph_ == nullptr) record(stream, enqueue);
    if (graph_ == nullptr) return enqueue();
    check(cudaGraphLaunch(graph_, stream.get()), "replay its work");
  }

 private:
  /// It fails if a library in another thread waits for the whole card meanwhile. That only costs the graph for now, and
  /// a real fault shows again in the plain launches.
  template <class Enqueue>
  void record(const Stream& stream, Enqueue enqueue) {
    // In the global mode, other threads' waits and allocations would fail meanwhile.
    check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal), "record its work");
    bool whole = true;
    try {
      enqueue();
    } catch (const DeviceError&) {
      whole = false;
    }
    cudaGraph_t recorded = nullptr;
    if (cudaStreamEndCapture(stream.get(), &recorded) == cudaSuccess) {
      if (whole && cudaGraphInstantiate(&graph_, recorded) != cudaSuccess) graph_ = nullptr;
      cudaGraphDestroy(recorded);
    }
    cudaGetLastError();
  }

  bool seen_ = false;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace millwatch::gpu
