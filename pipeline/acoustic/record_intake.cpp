#include <cereal/types/utility.hpp>

#include "pipeline/acoustic/intake.hpp"
#include "pipeline/core/state.hpp"

namespace millwatch::acoustic {
namespace {

constexpr StateFormat kFormat{"acoustic records", 1};
/// Each holds a spectrum.
constexpr std::size_t kMostWaitingHits = 8192;
constexpr Duration kShortestOutage = std::chrono::minutes{1};
constexpr Duration kLongestPulse = std::chrono::days{1};

/// A record of several channels is an event. Those of one channel are hits, which are put together as in a recording.
class RecordIntake final : public Intake {
 public:
  explicit RecordIntake(const Bench& bench) : bench_(bench), config_(bench.config) {}

  void take(const Waves& waves) override {
    for (const TimePoint time : waves.times) note_outage(time, waves.is_heartbeat());
    if (waves.is_heartbeat() || waves.format.channels.empty()) {
      newest_ = std::max(newest_, waves.times.back());
      release(newest_ - config_.lateness);
      return;
    }
    const auto most = static_cast<int>(std::max<std::size_t>(kBatchSamples / waves.length / waves.format.width(), 1));
    for (int first = 0; first < waves.count; first += most)
      take_batch(waves.part(first, std::min(most, waves.count - first)));
  }

  void finish() override {
    while (!hits_.empty()) bench_.timeline.add({join_earliest()});
  }
  bool is_waiting() const override { return !hits_.empty(); }

  std::string save() override { return pack(kFormat, newest_, noted_, heard_, pulse_, has_beaten_, hits_); }
  void restore(const std::string& state) override {
    unpack(kFormat, state, newest_, noted_, heard_, pulse_, has_beaten_, hits_);
  }

 private:
  /// Only a feed that sends signs of life shows the difference between an outage and a quiet time.
  void note_outage(TimePoint time, bool heartbeat) {
    if (time <= heard_) return;
    const TimePoint last = std::exchange(heard_, time);
    if (last == kEarliestTime) return;
    if (pulse_ && time - last > std::max(kShortestOutage, 3 * *pulse_)) {
      bench_.timeline.note_gap({last, time});
      // The feed that comes back may send fewer, or none.
      const bool goes_on = std::exchange(has_beaten_, heartbeat) || heartbeat;
      pulse_ = goes_on ? std::optional(std::min(2 * *pulse_, kLongestPulse)) : std::nullopt;
    } else if (heartbeat) {
      has_beaten_ = true;
      pulse_ = std::clamp<Duration>(time - last, pulse_.value_or(Duration{}) / 10 * 9, kLongestPulse);
    }
  }

  void take_batch(const Waves& waves) {
    const bool single = waves.format.width() == 1 && !config_.layout.sensors.empty();
    std::vector<Burst> bursts = examine(waves, single);
    if (!single) return bench_.timeline.add(std::move(bursts));
    for (Burst& burst : bursts) {
      newest_ = std::max(newest_, burst.time);
      const std::pair key(burst.time, burst.channels[0].channel);
      if (burst.first() != nullptr) hits_.emplace(key, std::move(burst));
      release(newest_ - config_.lateness);
    }
  }

  std::vector<Burst> examine(const Waves& waves, bool single) {
    const Format& format = waves.format;
    const Recipe recipe = config_.recipe(format);
    const InStage timed(bench_.observer, "waveforms");
    bench_.examiner.load(waves.traces());
    const std::vector<Reading> readings = bench_.examiner.examine(recipe);

    std::vector<Burst> bursts(waves.count);
    const Reading* reading = readings.data();
    for (int record = 0; record < waves.count; ++record) {
      Burst& burst = bursts[record];
      const TimePoint start = waves.times[record];
      burst.rate = format.rate;
      if (!waves.names.empty()) burst.result.set_name(waves.names[record]);
      for (const int channel : format.channels) {
        if (burst.channels.emplace_back(Heard::from(*reading++, channel, start, format, config_)).hit)
          ++burst.hit_count;
      }
      burst.time = burst.first() != nullptr ? *burst.first()->hit : start + format.time_of(format.pretrigger);
      noted_ = std::max(noted_, burst.time);
      for (int trace = 0; trace < format.width(); ++trace) {
        const Reading& own = reading[trace - format.width()];
        bench_.timeline.note_channel(noted_, format.channels[trace],
                                     own.dead() ? std::nullopt : std::optional(config_.decibels(format, own.noise)));
      }
      if (!single) burst.screen(config_, config_.least(format.width()));
    }
    bench_.waveform.keep(bursts, format, waves.traces(), {}, single);
    take_spectra(bench_.examiner, waves.length, bursts, config_, single);
    if (config_.list_hits) list_hits(waves, recipe, readings, bursts);
    return bursts;
  }

  void list_hits(const Waves& waves, const Recipe& recipe, std::span<const Reading> readings, std::span<Burst> bursts) {
    const Format& format = waves.format;
    const Traces traces = waves.traces();
    const auto most = static_cast<int>(kScanSamples / traces.length);
    for (int first = 0; first < traces.count; first += most) {
      std::vector<ChannelState> states(std::min(most, traces.count - first));
      std::ranges::transform(readings.subspan(first, states.size()), states.begin(), [](const Reading& reading) {
        return ChannelState{.offset = reading.offset, .threshold = reading.dead() ? INFINITY : reading.threshold};
      });
      const Scan scan{traces.part(first, static_cast<int>(states.size())), 0, true, recipe.conditioning.high_pass,
                      config_.hit_rules(format)};
      for (const Hit& hit : bench_.scanner.scan(scan, states).hits) {
        const auto [record, trace] = std::div(first + hit.trace, format.width());
        bursts[record].hits.push_back(
            describe(hit, format.channels[trace], bursts[record].result.name(), waves.times[record], format, config_));
      }
    }
  }

  /// No hit will come for an earlier time.
  void release(TimePoint until) {
    while (!hits_.empty() &&
           (hits_.begin()->second.time + config_.event_window < until || hits_.size() > kMostWaitingHits))
      bench_.timeline.add({join_earliest()});
    bench_.timeline.advance(hits_.empty() ? until : std::min(until, hits_.begin()->second.time));
  }

  /// With too few channels for an event, only its hits are left.
  Burst join_earliest() {
    Burst burst = std::move(hits_.extract(hits_.begin()).mapped());
    while (!hits_.empty() && hits_.begin()->second.time <= burst.time + config_.event_window) {
      Burst next = std::move(hits_.extract(hits_.begin()).mapped());
      burst.hit_count += next.hit_count;
      std::ranges::move(next.hits, std::back_inserter(burst.hits));
      if (std::ranges::count(burst.channels, next.channels[0].channel, &Heard::channel) > 0) continue;
      burst.channels.push_back(std::move(next.channels[0]));
      burst.rate = std::min(burst.rate, next.rate);
    }
    if (std::ssize(burst.channels) < config_.layout.least())
      return {.time = burst.time,
              .too_few = burst.clear_channels(config_),
              .hit_count = burst.hit_count,
              .hits = std::move(burst.hits)};
    burst.screen(config_, config_.layout.least());
    keep_early_spectra(burst, config_);
    return burst;
  }

  Bench bench_;
  const AcousticConfig& config_;
  TimePoint newest_ = kEarliestTime;
  /// The timeline lags by a batch, which must not show in the hop that a late record's notes go to.
  TimePoint noted_ = kEarliestTime;
  /// Of the latest message.
  TimePoint heard_ = kEarliestTime;
  /// About the longest silence that a sign of life has ended of late.
  std::optional<Duration> pulse_;
  /// A sign of life has come since the last outage began.
  bool has_beaten_ = false;
  /// Records of one channel that wait for the rest of their event, by time and channel.
  std::multimap<std::pair<TimePoint, int>, Burst> hits_;
};

}  // namespace

std::unique_ptr<Intake> record_intake(const Bench& bench) { return std::make_unique<RecordIntake>(bench); }

}  // namespace millwatch::acoustic
