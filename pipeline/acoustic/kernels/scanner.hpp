#pragma once

#include <memory>
#include <vector>

#include "pipeline/acoustic/kernels/traces.hpp"

namespace millwatch::acoustic {

/// Sums are taken over segments of so many samples from the start of a recording, so its blocks do not show.
inline constexpr int kSegment = 256;

/// In samples.
struct HitRules {
  /// A hit closes when none of so many is over the threshold.
  std::int64_t definition = 0;
  std::int64_t lockout = 0;
  std::int64_t longest = 0;
};

/// Of some samples of the conditioned signal x.
struct Sums {
  /// Of x squared, and of |x|.
  double energy = 0;
  double strength = 0;
  /// The largest |x|, and where it first is.
  float peak = 0;
  int crossings = 0;
  std::int64_t peak_at = 0;

  MILLWATCH_PORTABLE void add(const Sums& later) {
    energy += later.energy;
    strength += later.strength;
    crossings += later.crossings;
    if (later.peak > peak) peak_at = later.peak_at;
    peak = fmaxf(peak, later.peak);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(energy, strength, peak, crossings, peak_at);
  }
};

struct Hit {
  int trace = 0;
  float threshold = 0;
  /// The first and the last sample over the threshold, and what they enclose.
  std::int64_t first = 0;
  std::int64_t last = 0;
  Sums sums;
  /// It was closed for its length.
  bool cut = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(trace, threshold, first, last, sums, cut);
  }
};

/// What a channel carries from block to block.
struct ChannelState {
  double offset = 0;
  FilterState filter;
  float threshold = 0;
  /// The last sample.
  float previous = 0;
  bool open = false;
  Hit hit;
  /// Of the samples since the open hit's last.
  Sums tail;
  /// The first sample after the lockout.
  std::int64_t resume = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(offset, filter, threshold, previous, open, hit, tail, resume);
  }
};

struct SegmentNote {
  /// At its start, so that a record can be cut from raw samples.
  FilterState filter;
  /// Of x, and of x squared.
  float mean = 0;
  float power = 0;
  /// Whether its raw samples are not all the same.
  bool alive = false;
};

struct Scan {
  /// A trace for each channel. Its length is whole segments, unless it is the last.
  Traces traces;
  /// The number of its first sample in the recording.
  std::int64_t start = 0;
  /// The recording ends here, which closes all hits.
  bool last = false;
  HighPass high_pass;
  HitRules rules;

  MILLWATCH_PORTABLE int segments() const { return (traces.length + kSegment - 1) / kSegment; }
};

struct Scanned {
  /// Those that have closed, by trace and then by time.
  std::vector<Hit> hits;
  /// Trace by trace.
  std::vector<SegmentNote> segments;
};

/// Conditions a recording and finds its hits. docs/acoustic-method.md defines them.
class Scanner {
 public:
  virtual ~Scanner() = default;
  virtual Scanned scan(const Scan& scan, std::span<ChannelState> channels) = 0;
};

std::unique_ptr<Scanner> cpu_scanner();

}  // namespace millwatch::acoustic
