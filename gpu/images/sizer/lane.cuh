#pragma once

#include <list>

#include "gpu/core/buffers.hpp"
#include "gpu/core/graph.hpp"
#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu::sizer {

/// Grows by half at least, since the number of frames varies from call to call, and a move makes the graphs useless.
template <class T>
class Growing {
 public:
  explicit Growing(const Stream& stream) : memory_(stream) {}

  T* take(std::size_t size) {
    if (size > room_) room_ = std::max(size, room_ + room_ / 2);
    return memory_.take(room_);
  }

 private:
  Scratch<T> memory_;
  std::size_t room_ = 0;
};

/// Measures frames in one stream, with memory of its own.
class Lane {
 public:
  explicit Lane(const Stream& stream) : stream_(stream) {}

  /// The pixels must stay as they are until finish() has returned.
  void start(const Frames& frames, const Recipe& recipe);
  /// Appends a measurement for each frame.
  void finish(std::vector<Measurement>& results);

 private:
  /// All that the kernels are given, so that equal jobs can share a graph.
  struct Job {
    Batch batch;
    Raster raster;
    Box region;
    std::byte* pixels;
    float* partials;
    Moments* moments;
    unsigned* histograms;
    int* peaks;
    TableRow* table;
    TableCounts* counts;

    bool operator==(const Job&) const = default;
  };

  struct KnownJob {
    Job job;
    Graph graph;
  };

  Job prepare(const Frames& frames, const Recipe& recipe);
  void enqueue(const Job& job) const;

  const Stream& stream_;
  Growing<std::byte> pixels_{stream_};
  Growing<FrameState> states_{stream_};
  Growing<std::uint8_t> grey_{stream_};
  Growing<unsigned> mask_{stream_};
  Growing<int> planes_{stream_};
  Growing<unsigned long long> cells_{stream_};
  Growing<float> partials_{stream_};
  Growing<Moments> moments_{stream_};
  Growing<unsigned> histograms_{stream_};
  Growing<int> peaks_{stream_};
  Growing<TableRow> table_{stream_};
  Growing<TableCounts> counts_{stream_};
  PinnedBuffer<Report> report_ = pinned_buffer<Report>(1);
  /// The one under way comes first, and the others in the order of their last use.
  std::list<KnownJob> jobs_;
};

}  // namespace millwatch::gpu::sizer
