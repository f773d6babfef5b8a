#pragma once

#include <list>

#include "gpu/core/buffers.hpp"
#include "gpu/core/graph.hpp"
#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu::sizer {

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
  Scratch<std::byte> pixels_{stream_};
  Scratch<FrameState> states_{stream_};
  Scratch<std::uint8_t> grey_{stream_};
  Scratch<unsigned> mask_{stream_};
  Scratch<int> planes_{stream_};
  Scratch<unsigned long long> cells_{stream_};
  Scratch<float> partials_{stream_};
  Scratch<Moments> moments_{stream_};
  Scratch<unsigned> histograms_{stream_};
  Scratch<int> peaks_{stream_};
  Scratch<TableRow> table_{stream_};
  Scratch<TableCounts> counts_{stream_};
  PinnedBuffer<Report> report_ = pinned_buffer<Report>(1);
  /// The one under way comes first, and the others in the order of their last use.
  std::list<KnownJob> jobs_;
};

}  // namespace millwatch::gpu::sizer
