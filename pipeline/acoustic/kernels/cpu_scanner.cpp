#include <algorithm>
#include <array>

#include "pipeline/acoustic/kernels/conditioning.hpp"
#include "pipeline/acoustic/kernels/hit_tracking.hpp"

namespace millwatch::acoustic {
namespace {

struct Segment {
  int first_over(int from, int to) const {
    const int found = loops.first_over(x + from, to - from, threshold);
    return found < 0 ? -1 : from + found;
  }

  int last_over(int from, int to) const {
    if (quiet) return -1;
    while (to > from && std::abs(x[to - 1]) <= threshold) --to;
    return to > from ? to - 1 : -1;
  }

  Sums sums(int from, int to) const {
    Sums found = loops.sums(x + from, to - from, threshold);
    found.peak_at = from + std::max(loops.first_over(x + from, to - from, std::nextafter(found.peak, 0.0F)), 0);
    return found;
  }

  const Loops& loops;
  const float* x;
  float threshold;
  bool quiet;
};

class CpuScanner final : public Scanner {
 public:
  Scanned scan(const Scan& scan, std::span<ChannelState> channels) override {
    Scanned found;
    found.segments.reserve(channels.size() * scan.segments());
    for (int trace = 0; trace < scan.traces.count; ++trace) {
      ChannelState& channel = channels[trace];
      channel.hit.trace = trace;
      for (int at = 0; at < scan.traces.length; at += kSegment) scan_segment(scan, at, channel, found);
      if (scan.last && channel.open) found.hits.push_back(channel.hit);
      channel.open = channel.open && !scan.last;
    }
    return found;
  }

 private:
  void scan_segment(const Scan& scan, int at, ChannelState& channel, Scanned& found) {
    const Traces& traces = scan.traces;
    const int length = std::min(kSegment, traces.length - at);
    samples_[0] = channel.previous;
    float* x = &samples_[1];
    const FilterState before = channel.filter;
    const Extremes raw = condition(traces.trace(channel.hit.trace) + at * bytes_of(traces.type), traces.type,
                                   channel.offset, scan.high_pass, channel.filter, {x, x + length});
    channel.previous = x[length - 1];
    const Sums all = loops_.sums(x, length, channel.threshold);
    found.segments.push_back({before, loops_.total(x, length) / static_cast<float>(length),
                              static_cast<float>(all.energy / length), raw.lowest < raw.highest});

    const Segment segment{loops_, x, channel.threshold, all.peak <= channel.threshold};
    if (segment.quiet && !channel.open) return;
    track_hits(segment, scan.start + at, length, scan.rules, channel,
               [&](const Hit& hit) { found.hits.push_back(hit); });
  }

  Loops loops_ = best_loops();
  /// After the one before them.
  std::array<float, 1 + kSegment> samples_{};
};

}  // namespace

std::unique_ptr<Scanner> cpu_scanner() { return std::make_unique<CpuScanner>(); }

}  // namespace millwatch::acoustic
