#pragma once

#include <list>

#include "gpu/core/buffers.hpp"

namespace millwatch::gpu {

/// Transforms of real traces of any length. A trace gets the same arithmetic in every batch.
class Fourier {
 public:
  explicit Fourier(const Stream& stream);
  ~Fourier();

  /// Until the next call, each buffer must have room for `most` traces, however few are in use.
  void prepare(int length, int most);
  void forward(float* samples, float2* bins, int traces);
  /// It is not scaled, and uses up the bins.
  void inverse(float2* bins, float* samples, int traces);

 private:
  class Plan;
  const Plan& plan(int type, int length, int batch);
  template <class From, class To>
  void convolve(From from, To to, int traces);

  const Stream& stream_;
  int length_ = 0;
  int most_ = 0;
  /// In the order of their last use.
  std::list<Plan> plans_;
  /// For a length that goes by way of a convolution: the size of that, or else 0.
  int padded_ = 0;
  Scratch<float2> work_{stream_};
  Scratch<float2> chirp_{stream_};
  Scratch<float2> chirp_bins_{stream_};
};

}  // namespace millwatch::gpu
