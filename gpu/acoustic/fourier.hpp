#pragma once

#include <cufft.h>

#include "gpu/core/buffers.hpp"

namespace millwatch::gpu {

/// cuFFT's transforms of a fixed number of real traces, so that a trace gets the same arithmetic in every batch.
/// They are not scaled, and the inverse one uses up its input.
class Fourier {
 public:
  Fourier(const Stream& stream, int length, int traces);

  int length() const { return length_; }
  void forward(float* samples, float2* bins) const;
  void inverse(float2* bins, float* samples) const;

 private:
  struct Plan {
    Plan();
    ~Plan() { cufftDestroy(handle); }
    Plan(const Plan&) = delete;

    cufftHandle handle = 0;
  };

  int length_;
  Plan forward_;
  Plan inverse_;
  std::optional<DeviceBuffer<std::byte>> work_;
};

}  // namespace millwatch::gpu
