#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>

#include "pipeline/core/portable.hpp"

namespace millwatch::acoustic {

enum class SampleType { kInt16, kFloat32 };

constexpr std::size_t bytes_of(SampleType type) { return type == SampleType::kInt16 ? 2 : 4; }

/// Signals of one length, one after the other, at any alignment.
struct Traces {
  const std::byte* samples = nullptr;
  SampleType type = SampleType::kInt16;
  int count = 0;
  int length = 0;
  /// From one trace to the next, in samples.
  std::size_t stride = length;

  const std::byte* trace(int index) const { return samples + index * stride * bytes_of(type); }
  Traces part(int first, int traces) const { return {trace(first), type, traces, length, stride}; }
};

struct FilterState {
  double first = 0;
  double second = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(first, second);
  }
};

/// A Butterworth high-pass of the second order, in transposed direct form II. By default it is off.
struct HighPass {
  /// The corner is a share of the sample rate, below 0.5.
  static HighPass at(double corner) {
    const double k = std::tan(std::numbers::pi * corner);
    const double gain = 1 / (1 + std::numbers::sqrt2 * k + k * k);
    return {gain, gain * 2 * (k * k - 1), gain * (1 - std::numbers::sqrt2 * k + k * k)};
  }

  MILLWATCH_PORTABLE bool on() const { return gain != 0; }
  MILLWATCH_PORTABLE double step(double x, FilterState& state) const {
    const double in = gain * x;
    const double y = in + state.first;
    state = {state.second - 2 * in - a1 * y, in - a2 * y};
    return y;
  }

  double gain = 0;
  double a1 = 0;
  double a2 = 0;
};

/// The float that a float sample exceeds exactly if it exceeds `level`.
MILLWATCH_PORTABLE inline float as_threshold(double level) {
  const auto rounded = static_cast<float>(level);
  return rounded > level ? nextafterf(rounded, 0) : rounded;
}

/// How raw samples become the signal that all else works on, and when that counts as over the threshold.
struct Conditioning {
  /// The mean of so many first samples is taken off.
  int offset_samples = 0;
  HighPass high_pass;
  /// If it is negative, it follows from the standard deviation of the first `noise_samples`.
  double threshold = -1;
  int noise_samples = 256;
  double noise_factor = 6;

  MILLWATCH_PORTABLE float threshold_for(double noise, SampleType type) const {
    // A converter that flickers in its last bit has next to no noise, and must not trigger all the time.
    const double least = type == SampleType::kInt16 ? 2.5 : 0;
    return as_threshold(threshold >= 0 ? threshold : fmax(noise_factor * noise, least));
  }
};

}  // namespace millwatch::acoustic
