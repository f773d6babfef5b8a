#pragma once

#include <memory>
#include <vector>

#include "pipeline/acoustic/kernels/traces.hpp"

namespace millwatch::acoustic {

enum class Picker { kAic, kThreshold };
enum class Scaling { kUnitPower, kPeakScaled };

/// What turns the sum of the differences of two spectra into their distance.
constexpr float distance_weight(Scaling scaling) { return scaling == Scaling::kUnitPower ? 0.5F : 2; }
MILLWATCH_PORTABLE constexpr int bins_of(int length) { return length / 2 + 1; }

/// What turns a trace's powers, which add up to `power`, into its spectrum.
MILLWATCH_PORTABLE inline float spectrum_scale(Scaling scaling, double power, double peak, int length) {
  const double divisor = scaling == Scaling::kUnitPower ? power : length * peak * length * peak;
  return divisor > 1e-36 ? static_cast<float>(1 / divisor) : 0;
}

struct Recipe {
  Conditioning conditioning;
  /// The envelope's low-pass, as a share of the sample rate.
  double low_pass = 0.5;
  /// The reduction filter averages the envelope over so many samples.
  int filter_block = 64;
  Picker picker = Picker::kAic;
  Scaling scaling = Scaling::kUnitPower;

  /// The highest that the low-pass keeps. The margin keeps one that lies on the corner.
  MILLWATCH_PORTABLE int last_bin(int length) const { return static_cast<int>(low_pass * length + 1e-9); }
};

/// Of a trace that is cut from a recording, and so must not be taken as beginning afresh.
struct Context {
  double offset = 0;
  FilterState filter;
  /// The first sample and the peak of its hit, so that other hits within the trace are not picked. With a peak of -1,
  /// the trace's own is taken.
  int first = 0;
  int peak_at = 0;
};

/// What is found in one trace. An index is -1 if there is none.
struct Reading {
  double offset = 0;
  float noise = 0;
  float threshold = 0;
  /// Of the raw samples.
  float lowest = 0;
  float highest = 0;
  /// The largest |x|.
  float peak = 0;
  int first_over = -1;
  int pick = -1;
  float envelope_mean = 0;
  float envelope_max = 0;
  int envelope_max_at = 0;
  /// The reduction filter's.
  float ratio = 0;

  bool dead() const { return lowest == highest; }
  MILLWATCH_PORTABLE void set_envelope(double mean, double largest_block_mean, float max, int max_at) {
    envelope_mean = static_cast<float>(mean);
    envelope_max = max;
    envelope_max_at = max_at;
    ratio = mean > 0 ? static_cast<float>(largest_block_mean / mean) : 0;
  }
};

/// Finds the envelope, the reduction filter's ratio, the picks and the spectrum of each trace, as
/// docs/acoustic-method.md defines them. A trace's results do not depend on the others in its batch.
class Examiner {
 public:
  virtual ~Examiner() = default;

  /// The samples must stay as they are until examine() has returned.
  virtual void load(const Traces& traces) = 0;
  /// `contexts` has one for each trace, or none. `envelopes` has room for all of them, or is empty.
  virtual std::vector<Reading> examine(const Recipe& recipe, std::span<const Context> contexts = {},
                                       std::span<float> envelopes = {}) = 0;
  /// Of these traces of the last batch, each with bins_of() values. They are valid until the next call.
  virtual std::span<const float> spectra(std::span<const int> traces) = 0;
};

std::unique_ptr<Examiner> cpu_examiner();

}  // namespace millwatch::acoustic
