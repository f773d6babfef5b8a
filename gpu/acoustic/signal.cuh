#pragma once

#include "gpu/core/launch.cuh"
#include "pipeline/acoustic/kernels/traces.hpp"

// What the scanner and the examiner share.
namespace millwatch::gpu {

/// Enqueues a copy of the traces without what lies between them.
inline void upload(const Stream& stream, const acoustic::Traces& traces, std::byte* to) {
  const std::size_t size = bytes_of(traces.type);
  const std::size_t row = traces.length * size;
  if (row == 0 || traces.stride * size == row) return stream.copy(traces.samples, traces.count * row, to);
  check(cudaMemcpy2DAsync(to, row, traces.samples, traces.stride * size, row, traces.count, cudaMemcpyDefault,
                          stream.get()),
        "copy");
}

/// What a run of samples does to the high-pass. Runs can be joined in a scan, so that threads filter one each.
struct FilterRun {
  /// Where it takes the state 0.
  acoustic::FilterState end;
  /// Where it would take the states (1, 0) and (0, 1) if its samples were 0.
  acoustic::FilterState from_first{1, 0};
  acoustic::FilterState from_second{0, 1};

  __device__ void add(const acoustic::HighPass& high_pass, double x) {
    high_pass.step(x, end);
    high_pass.step(0, from_first);
    high_pass.step(0, from_second);
  }
  __device__ acoustic::FilterState after(acoustic::FilterState state) const { return carry(state, end); }

  struct Join {
    __device__ FilterRun operator()(const FilterRun& earlier, const FilterRun& later) const {
      return {later.after(earlier.end), later.carry(earlier.from_first, {}), later.carry(earlier.from_second, {})};
    }
  };

 private:
  __device__ acoustic::FilterState carry(acoustic::FilterState state, acoustic::FilterState plus) const {
    return {plus.first + state.first * from_first.first + state.second * from_second.first,
            plus.second + state.first * from_first.second + state.second * from_second.second};
  }
};

/// A value that is not negative and its index, so that the largest key has the largest value at its lowest index.
struct Peak {
  unsigned long long key = 0;

  __device__ void raise(float value, int index) {
    key = max(key, static_cast<unsigned long long>(__float_as_uint(value)) << 32 | static_cast<unsigned>(~index));
  }
  __device__ float value() const { return __uint_as_float(key >> 32); }
  __device__ int index() const { return ~static_cast<int>(key); }
};

}  // namespace millwatch::gpu
