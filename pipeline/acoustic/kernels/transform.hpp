#pragma once

#include "pipeline/acoustic/kernels/examiner.hpp"

namespace millwatch::acoustic {

/// The CPU's Fourier transforms of traces of one length, several at a time in the lanes of its vectors.
class Transform {
 public:
  virtual ~Transform() = default;

  /// The most traces that run() takes.
  virtual int lanes() const = 0;
  /// From conditioned traces, one for each reading: completes the readings, and writes the spectra and, unless that is
  /// null, the envelopes.
  virtual void run(const float* x, const Recipe& recipe, std::span<Reading> readings, float* spectra,
                   float* envelopes) = 0;
};

std::unique_ptr<Transform> make_transform(int length);

}  // namespace millwatch::acoustic
