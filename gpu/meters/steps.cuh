#pragma once

#include <cuda_fp16.h>

#include "gpu/core/buffers.hpp"
#include "gpu/core/launch.cuh"
#include "pipeline/meters/kernels/window.hpp"

/// The analytics on a window. Each enqueues its work.
namespace millwatch::gpu {

inline constexpr int kLongestStride = meters::stride_for(meters::kWindowHours);

/// Rows of a window, on the device.
struct HourRows {
  const float* values;
  int count;
  int hours;
  int stride;

  __host__ __device__ const float* operator[](int row) const { return values + static_cast<std::size_t>(row) * stride; }
};

void make_histograms(const Stream& stream, HourRows rows, meters::Histogram* out);

class ParxStep {
 public:
  explicit ParxStep(const Stream& stream) : stream_(stream) {}
  /// `out` may be pinned memory, which it fills in whole lines while it works.
  void run(HourRows rows, const meters::ParxPlan& plan, meters::ParxFit* out);

 private:
  const Stream& stream_;
  Scratch<int> firsts_{stream_};
  Scratch<float> heat_{stream_};
  Scratch<float> cool_{stream_};
};

class PercentileStep {
 public:
  explicit PercentileStep(const Stream& stream) : stream_(stream) {}
  /// Fills in the hours and the percentiles.
  void run(HourRows rows, const meters::ThermalPlan& plan, meters::Thermal* out);

 private:
  const Stream& stream_;
  Scratch<short> places_{stream_};
  Scratch<int> first_runs_{stream_};
};

class ThermalStep {
 public:
  explicit ThermalStep(const Stream& stream) : stream_(stream) {}
  /// `out` may be pinned memory here too.
  void run(HourRows rows, const meters::ThermalPlan& plan, meters::Thermal* out);

 private:
  const Stream& stream_;
  PercentileStep selection_{stream_};
  Scratch<meters::Thermal> percentiles_{stream_};
};

void find_cosines(const Stream& stream, HourRows rows, int row, int least_shared, float* out);

/// Products of halves, in tiles, find a few candidates for each row, whose cosines are then worked out pair by pair.
class PeerStep {
 public:
  struct Summary {
    int hours;
    float largest;
  };

  explicit PeerStep(const Stream& stream) : stream_(stream) {}
  void run(HourRows rows, int least_shared, meters::Peers* out);

 private:
  const Stream& stream_;
  Scratch<Summary> summaries_{stream_};
  Scratch<unsigned> masks_{stream_};
  Scratch<int> order_{stream_};
  Scratch<float> norms_{stream_};
  Scratch<__half> halves_{stream_};
  Scratch<float> tiles_{stream_};
  Scratch<meters::Peer> candidates_{stream_};
};

}  // namespace millwatch::gpu
