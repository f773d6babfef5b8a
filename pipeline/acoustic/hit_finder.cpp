#include "pipeline/acoustic/hit_finder.hpp"

#include <ranges>

#include "pipeline/acoustic/kernels/conditioning.hpp"

namespace millwatch::acoustic {
namespace {

/// The noise is measured anew after each stretch: of this length, or of so many segments if that is longer.
constexpr Duration kStretch = std::chrono::milliseconds{100};
constexpr std::int64_t kLeastStretchSegments = 32;

std::int64_t whole_segments(std::int64_t samples) { return samples / kSegment * kSegment; }

}  // namespace

HitFinder::HitFinder(Format format, TimePoint start)
    : format_(std::move(format)), start_(start), samples_(format_.type, format_.width()) {}

bool HitFinder::scan_some(const Bench& bench, bool ending, std::vector<Hit>& hits) {
  const Conditioning conditioning = bench.config.recipe(format_).conditioning;
  if (channels_.empty()) {
    if (!ending && samples_.end() < std::max(conditioning.offset_samples, conditioning.noise_samples)) return false;
    begin(conditioning);
  }
  const std::int64_t stretch = std::max(whole_segments(format_.samples_in(kStretch)), kLeastStretchSegments * kSegment);
  const std::int64_t end =
      std::min({ending ? samples_.end() : whole_segments(samples_.end()), (scanned_ / stretch + 1) * stretch,
                scanned_ + whole_segments(static_cast<std::int64_t>(kScanSamples) / format_.width())});
  if (ended_ || (end == scanned_ && !ending)) return false;
  ended_ = ending && end == samples_.end();

  const InStage timed(bench.observer, "hits");
  for (std::size_t trace = 0; trace < channels_.size(); ++trace)
    channels_[trace].threshold = conditioning.threshold_for(noises_[trace], format_.type);
  const Scan scan{samples_.view(scanned_, end), scanned_, ended_, conditioning.high_pass,
                  bench.config.hit_rules(format_)};
  const Scanned found = bench.scanner.scan(scan, channels_);
  hits.insert(hits.end(), found.hits.begin(), found.hits.end());
  for (int segment = 0; segment < scan.segments(); ++segment) {
    for (int trace = 0; trace < format_.width(); ++trace) {
      const SegmentNote& note = found.segments[trace * scan.segments() + segment];
      starts_.emplace_back(channels_[trace].offset, note.filter);
      floors_[trace].add(note);
    }
  }
  scanned_ = end;
  if (scan.traces.length > 0 && scanned_ % stretch == 0) end_stretch(bench, conditioning);
  return true;
}

void HitFinder::begin(const Conditioning& conditioning) {
  for (int trace = 0; trace < format_.width(); ++trace) {
    const Opening opening = measure_opening(samples_.view(0, samples_.end()), trace, conditioning);
    channels_.push_back({.offset = opening.offset});
    noises_.push_back(opening.noise);
  }
  floors_.resize(channels_.size());
}

// An amplifier that was still settling would otherwise leave an offset that deafens the channel for good.
void HitFinder::end_stretch(const Bench& bench, const Conditioning& conditioning) {
  const bool may_shift = conditioning.offset_samples > 0 && !conditioning.high_pass.on();
  const TimePoint time = time_of(scanned_);
  for (int trace = 0; trace < format_.width(); ++trace) {
    const auto found = floors_[trace].end_stretch(may_shift);
    if (found) {
      noises_[trace] = found->noise;
      channels_[trace].offset += found->shift;
    }
    bench.timeline.note_channel(time, format_.channels[trace],
                                found ? std::optional(bench.config.decibels(format_, found->noise)) : std::nullopt);
  }
  for (const int channel : bench.config.layout.sensors | std::views::keys) {
    if (std::ranges::count(format_.channels, channel) == 0) bench.timeline.note_channel(time, channel, std::nullopt);
  }
}

std::int64_t HitFinder::settled() const {
  std::int64_t sample = scanned_;
  for (const ChannelState& channel : channels_) sample = channel.open ? std::min(sample, channel.hit.first) : sample;
  return sample;
}

Context HitFinder::context(int trace, std::int64_t sample, const HighPass& high_pass) const {
  const auto& [offset, filter] = starts_[(sample - samples_.begin()) / kSegment * format_.width() + trace];
  Context context{offset, filter};
  std::array<float, kSegment> passed{};
  condition(samples_.view(whole_segments(sample), sample).trace(trace), format_.type, context.offset, high_pass,
            context.filter, std::span(passed).first(sample % kSegment));
  return context;
}

void HitFinder::drop_before(std::int64_t sample) {
  const std::int64_t segments = (whole_segments(sample) - samples_.begin()) / kSegment;
  if (segments <= 0) return;
  starts_.erase(starts_.begin(), starts_.begin() + segments * format_.width());
  samples_.drop_before(whole_segments(sample));
}

}  // namespace millwatch::acoustic
