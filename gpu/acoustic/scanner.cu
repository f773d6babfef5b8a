#include <cub/warp/warp_scan.cuh>

#include "gpu/acoustic/kernels.hpp"
#include "gpu/acoustic/signal.cuh"
#include "gpu/core/buffers.hpp"
#include "pipeline/acoustic/kernels/hit_tracking.hpp"

namespace millwatch::gpu {
namespace {

using namespace acoustic;

constexpr int kPerLane = kSegment / kWarp;

template <class T>
__device__ T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

/// A segment in a warp's registers, each lane with neighbouring samples.
struct Segment {
  __device__ int first_over(int from, int to) const {
    const unsigned own = over & within(from, to);
    const unsigned lanes = __ballot_sync(~0U, own != 0);
    return lanes == 0 ? -1 : __shfl_sync(~0U, start() + __ffs(own) - 1, __ffs(lanes) - 1);
  }

  __device__ int last_over(int from, int to) const {
    const unsigned own = over & within(from, to);
    const unsigned lanes = __ballot_sync(~0U, own != 0);
    return lanes == 0 ? -1 : __shfl_sync(~0U, start() + 31 - __clz(own), 31 - __clz(lanes));
  }

  __device__ Sums sums(int from, int to) const {
    const unsigned own = within(from, to);
    float energy = 0;
    float strength = 0;
    Peak peak;
    for (int i = 0; i < kPerLane; ++i) {
      const float size = (own >> i & 1) != 0 ? fabsf(x[i]) : 0;
      energy += size * size;
      strength += size;
      peak.raise(size, start() + i);
    }
    peak.key = warp_reduce(peak.key, [](auto a, auto b) { return max(a, b); });
    return {warp_sum(energy), warp_sum(strength), peak.value(), warp_sum(__popc(crossings & own)), peak.index()};
  }

  __device__ static int start() { return threadIdx.x * kPerLane; }
  /// A bit for each of the lane's samples in this range.
  __device__ static unsigned within(int from, int to) {
    const auto below = [](int index) { return (1U << min(max(index - start(), 0), kPerLane)) - 1; };
    return below(to) & ~below(from);
  }

  __device__ void high_pass(const HighPass& filter, double offset, FilterState& state) {
    using WarpScan = cub::WarpScan<FilterRun>;
    __shared__ WarpScan::TempStorage storage;
    FilterRun own;
    for (const float sample : x) own.add(filter, sample - offset);
    FilterRun before;
    FilterRun all;
    WarpScan(storage).ExclusiveScan(own, before, FilterRun{}, FilterRun::Join{}, all);
    FilterState running = before.after(state);
    for (float& sample : x) sample = static_cast<float>(filter.step(sample - offset, running));
    state = all.after(state);
  }

  __device__ void mark(float threshold, float previous) {
    const float neighbour = __shfl_up_sync(~0U, x[kPerLane - 1], 1);
    if (threadIdx.x > 0) previous = neighbour;
    for (int i = 0; i < kPerLane; ++i) {
      over |= (fabsf(x[i]) > threshold ? 1U : 0U) << i;
      crossings |= (x[i] > threshold && previous <= threshold ? 1U : 0U) << i;
      previous = x[i];
    }
  }

  float x[kPerLane];
  unsigned over = 0;
  unsigned crossings = 0;
};

struct Output {
  /// Room for `most_hits` of each trace.
  Hit* hits;
  int most_hits;
  int* counts;
  SegmentNote* notes;
};

/// A warp for each channel, as each hit depends on the one before.
template <class Sample>
__global__ void scan_channels(const Sample* samples, Scan scan, ChannelState* channels, Output out) {
  const int trace = blockIdx.x;
  const int total = scan.traces.length;
  const Sample* raw = samples + static_cast<std::size_t>(trace) * total;
  // Past the end, the last sample repeats.
  const auto read = [&](int at, Sample(&into)[kPerLane]) {
    for (int i = 0; i < kPerLane; ++i) into[i] = raw[min(at + Segment::start() + i, total - 1)];
  };
  ChannelState channel = channels[trace];
  channel.hit.trace = trace;
  int hits = 0;
  const auto emit = [&](const Hit& hit) {
    if (threadIdx.x == 0) out.hits[static_cast<std::size_t>(trace) * out.most_hits + hits] = hit;
    ++hits;
  };

  Sample ahead[kPerLane];
  if (total > 0) read(0, ahead);
  for (int at = 0; at < total; at += kSegment) {
    Segment segment;
    for (int i = 0; i < kPerLane; ++i) segment.x[i] = ahead[i];
    read(at + kSegment, ahead);  // it travels while this one is worked on
    const int length = min(kSegment, total - at);
    const float first = __shfl_sync(~0U, segment.x[0], 0);
    bool alive = false;
    for (const float sample : segment.x) alive |= sample != first;
    SegmentNote note{channel.filter, 0, 0, __any_sync(~0U, alive) != 0};

    if (scan.high_pass.on()) {
      segment.high_pass(scan.high_pass, channel.offset, channel.filter);
    } else {
      for (float& sample : segment.x) sample = static_cast<float>(sample - channel.offset);
    }
    segment.mark(channel.threshold, channel.previous);
    channel.previous = __shfl_sync(~0U, segment.x[kPerLane - 1], kWarp - 1);
    for (int i = 0; i < kPerLane; ++i) {
      const float sample = Segment::start() + i < length ? segment.x[i] : 0;
      note.mean += sample;
      note.power += sample * sample;
    }
    note.mean = warp_sum(note.mean) / length;
    note.power = warp_sum(note.power) / length;
    if (threadIdx.x == 0) out.notes[static_cast<std::size_t>(trace) * scan.segments() + at / kSegment] = note;
    if (channel.open || __any_sync(~0U, segment.over != 0))
      track_hits(segment, scan.start + at, length, scan.rules, channel, emit);
  }
  if (scan.last && channel.open) emit(channel.hit);
  channel.open = channel.open && !scan.last;
  __syncwarp();
  if (threadIdx.x > 0) return;
  channels[trace] = channel;
  out.counts[trace] = hits;
}

class GpuScanner final : public Scanner {
 public:
  explicit GpuScanner(const Stream& stream) : stream_(stream) {}

  Scanned scan(const Scan& scan, std::span<ChannelState> channels) override {
    const Traces& traces = scan.traces;
    const std::size_t count = traces.count;
    const auto closest = std::min(scan.rules.definition + 1 + scan.rules.lockout, scan.rules.longest);
    const int most_hits = static_cast<int>(traces.length / closest + 2);
    const auto states = states_.take(count);
    std::ranges::copy(channels, states.begin());
    const auto hits = hits_.take(count * most_hits);
    const auto counts = counts_.take(count);
    const auto notes = notes_.take(count * scan.segments());

    std::byte* samples = samples_.take(count * traces.length * bytes_of(traces.type));
    upload(stream_, traces, samples);
    const auto run = [&]<class Sample>(const Sample* typed) {
      launch(stream_, {dim3(traces.count), kWarp}, scan_channels<Sample>, typed, scan, states.data(),
             Output{hits.data(), most_hits, counts.data(), notes.data()});
    };
    traces.type == SampleType::kInt16 ? run(reinterpret_cast<const std::int16_t*>(samples))
                                      : run(reinterpret_cast<const float*>(samples));
    stream_.wait();

    std::ranges::copy(states, channels.begin());
    Scanned found{.segments = {notes.begin(), notes.end()}};
    for (std::size_t trace = 0; trace < count; ++trace)
      std::ranges::copy(hits.subspan(trace * most_hits, counts[trace]), std::back_inserter(found.hits));
    return found;
  }

 private:
  const Stream& stream_;
  Scratch<std::byte> samples_{stream_};
  PinnedScratch<ChannelState> states_;
  PinnedScratch<Hit> hits_;
  PinnedScratch<int> counts_;
  PinnedScratch<SegmentNote> notes_;
};

}  // namespace

std::unique_ptr<Scanner> gpu_scanner(const Stream& stream) { return std::make_unique<GpuScanner>(stream); }

}  // namespace millwatch::gpu
