#include <cfloat>

#include "pipeline/acoustic/hit_finder.hpp"
#include "pipeline/core/state.hpp"

namespace millwatch::acoustic {
namespace {

constexpr StateFormat kFormat{"acoustic recording", 1};
/// How far the samples' times may drift from the sender's clock.
constexpr Duration kMostDrift = std::chrono::milliseconds{1};
/// With fewer, a hit that is in no event is taken for a spike.
constexpr int kLeastCrossings = 3;

/// Groups the hits of a continuous recording into events, and cuts a record for each.
class RecordingIntake final : public Intake {
 public:
  explicit RecordingIntake(const Bench& bench) : bench_(bench), config_(bench.config) {}

  void take(const Waves& waves) override {
    const Format& format = waves.format;
    const TimePoint time = waves.times[0];
    if (format.channels.empty()) return;
    const bool follows = std::chrono::abs(time - expected_) <= config_.jitter(format);
    if (!follows && expected_ != kEarliestTime) bench_.timeline.note_gap({expected_, time});
    const bool broken = finder_ && (!follows || format != finder_->format());
    if (broken) end(Ending::kGap);
    if (!finder_) {
      finder_.emplace(format, time);
      name_ = waves.names.empty() ? "" : waves.names[0];
      after_gap_ = broken;
      bench_.timeline.jump(time);
    }
    const Duration drift = time - finder_->time_of(finder_->samples().end());
    if (std::chrono::abs(drift) > kMostDrift + config_.jitter(format)) finder_->shift(drift);
    expected_ = time + format.time_of(waves.length);
    finder_->append(waves.traces());
    waves.last ? end(Ending::kMeant) : work(Ending::kNone);
  }

  void finish() override {
    if (finder_) end(Ending::kMeant);
  }
  bool is_waiting() const override { return finder_.has_value(); }

  std::string save() override { return pack(kFormat, finder_, name_, after_gap_, expected_, hits_); }
  void restore(const std::string& state) override {
    unpack(kFormat, state, finder_, name_, after_gap_, expected_, hits_);
  }

 private:
  enum class Ending { kNone, kMeant, kGap };

  /// Records of one length that wait to be examined together.
  struct Batch {
    int length = 0;
    std::vector<std::byte> samples;
    std::vector<Context> contexts;
    std::vector<Burst> bursts;
    /// For each of those: its record's first sample.
    std::vector<std::int64_t> starts;
  };

  int pretrigger() const { return config_.record_samples / 8; }

  void end(Ending ending) {
    work(ending);
    finder_.reset();
  }

  void work(Ending ending) {
    while (finder_->scan_some(bench_, ending != Ending::kNone, hits_)) {
      const bool all_in = ending != Ending::kNone && finder_->scanned() == finder_->samples().end();
      form_events(all_in ? ending : Ending::kNone);
      const std::int64_t needed = std::min(finder_->settled(), hits_.empty() ? INT64_MAX : hits_[0].first);
      bench_.timeline.advance(finder_->time_of(needed));
      finder_->drop_before(needed - pretrigger());
    }
  }

  void form_events(Ending ending) {
    std::ranges::sort(hits_, {},
                      [&](const Hit& hit) { return std::pair(hit.first, finder_->format().channels[hit.trace]); });
    const std::int64_t window = finder_->format().samples_in(config_.event_window);
    const std::int64_t settled = finder_->settled();
    auto first = hits_.begin();
    while (first != hits_.end()) {
      if (ending == Ending::kNone && first->first + window >= settled) break;
      const auto last = std::ranges::upper_bound(first, hits_.end(), first->first + window, {}, &Hit::first);
      std::vector<const Hit*> firsts = first_of_each_channel({first, last});
      const std::int64_t record_end = end_of_record(firsts);
      if (ending == Ending::kNone && record_end > finder_->scanned()) break;
      add_event({first, last}, std::move(firsts), record_end,
                ending == Ending::kGap && std::max(record_end, first->first + window) > finder_->scanned());
      first = last;
    }
    hits_.erase(hits_.begin(), first);
    examine();
  }

  static std::vector<const Hit*> first_of_each_channel(std::span<const Hit> hits) {
    std::vector<const Hit*> firsts;
    for (const Hit& hit : hits) {
      if (std::ranges::count(firsts, hit.trace, &Hit::trace) == 0) firsts.push_back(&hit);
    }
    return firsts;
  }

  /// On a long structure, the record doubles until it holds the start of the last channel's hit.
  std::int64_t end_of_record(const std::vector<const Hit*>& firsts) const {
    const std::int64_t start = firsts.front()->first - pretrigger();
    std::int64_t length = config_.record_samples;
    while (start + length < firsts.back()->first + pretrigger() && 2 * length <= kLongestRecord) length *= 2;
    return start + length;
  }

  /// With too few channels for an event, only the hits are left.
  void add_event(std::span<const Hit> hits, std::vector<const Hit*> firsts, std::int64_t record_end, bool cut_by_gap) {
    const Format& format = finder_->format();
    Burst burst{.time = finder_->time_of(hits[0].first), .rate = format.rate, .hit_count = hits.size()};
    if (config_.list_hits) {
      for (const Hit& hit : hits)
        burst.hits.push_back(describe(hit, format.channels[hit.trace], name_, finder_->time_of(0), format, config_));
    }
    const std::int64_t start = std::max(hits[0].first - pretrigger(), finder_->samples().begin());
    const Traces record = finder_->samples().view(start, std::min(record_end, finder_->scanned()));
    if (std::ssize(firsts) >= config_.least(format.width()) && record.length >= kShortestRecord) {
      if (record.length != batch_.length || batch_.contexts.size() * record.length >= kBatchSamples) examine();
      burst.result.set_name(name_);
      // What the missing samples held may have been this burst's real start.
      if (cut_by_gap || hits[0].first < (after_gap_ ? pretrigger() : kShortestRecord)) burst.flag(v1::Burst::GAP);
      flag_silent_channels(record, burst);
      std::erase_if(firsts, [&](const Hit* hit) { return hit->first >= start + record.length; });
      const HighPass high_pass = config_.recipe(format).conditioning.high_pass;
      for (const Hit* hit : firsts) add_trace(record, start, high_pass, *hit, burst);
    } else {
      for (const Hit* hit : firsts) {
        if (hit->sums.peak >= kClearMargin * hit->threshold && hit->sums.crossings >= kLeastCrossings)
          burst.too_few.push_back(format.channels[hit->trace]);
      }
    }
    batch_.bursts.push_back(std::move(burst));
    batch_.starts.push_back(start);
  }

  void flag_silent_channels(const Traces& record, Burst& burst) const {
    if (std::cmp_less(record.count, config_.layout.sensors.size())) burst.flag(v1::Burst::MISSING_CHANNEL);
    const std::size_t size = bytes_of(record.type);
    for (int trace = 0; trace < record.count; ++trace) {
      if (std::memcmp(record.trace(trace), record.trace(trace) + size, (record.length - 1) * size) == 0)
        burst.flag(v1::Burst::DEAD_CHANNEL);
    }
  }

  void add_trace(const Traces& record, std::int64_t start, const HighPass& high_pass, const Hit& hit, Burst& burst) {
    const Format& format = finder_->format();
    batch_.length = record.length;
    batch_.samples.insert(batch_.samples.end(), record.trace(hit.trace),
                          record.trace(hit.trace) + record.length * bytes_of(record.type));
    Context& context = batch_.contexts.emplace_back(finder_->context(hit.trace, start, high_pass));
    context.first = static_cast<int>(hit.first - start);
    context.peak_at = hit.sums.peak_at < start + record.length ? static_cast<int>(hit.sums.peak_at - start) : -1;
    burst.channels.push_back({.channel = format.channels[hit.trace],
                              .amplitude_db = config_.decibels(format, hit.sums.peak),
                              .margin = hit.sums.peak / std::max(hit.threshold, FLT_MIN)});
  }

  void examine() {
    if (!batch_.contexts.empty()) {
      const Format& format = finder_->format();
      const InStage timed(bench_.observer, "waveforms");
      const Traces traces{batch_.samples.data(), format.type, static_cast<int>(batch_.contexts.size()), batch_.length};
      bench_.examiner.load(traces);
      const std::vector<Reading> readings = bench_.examiner.examine(config_.recipe(format), batch_.contexts);
      const Reading* reading = readings.data();
      for (std::size_t i = 0; i < batch_.bursts.size(); ++i) {
        Burst& burst = batch_.bursts[i];
        for (Heard& heard : burst.channels) {
          // The record may hold another hit, or only part of this one.
          const std::pair of_hit(heard.amplitude_db, heard.margin);
          heard = Heard::from(*reading++, heard.channel, finder_->time_of(batch_.starts[i]), format, config_);
          std::tie(heard.amplitude_db, heard.margin) = of_hit;
        }
        if (!burst.channels.empty()) burst.screen(config_, config_.least(format.width()));
      }
      bench_.waveform.keep(batch_.bursts, format, traces, batch_.contexts);
      take_spectra(bench_.examiner, batch_.length, batch_.bursts, config_);
    }
    bench_.timeline.add(std::exchange(batch_.bursts, {}));
    batch_.samples.clear();
    batch_.contexts.clear();
    batch_.starts.clear();
  }

  Bench bench_;
  const AcousticConfig& config_;
  /// Of the recording that is under way.
  std::optional<HitFinder> finder_;
  std::string name_;
  bool after_gap_ = false;
  /// When the next block should start.
  TimePoint expected_ = kEarliestTime;
  /// Closed, but in no event yet.
  std::vector<Hit> hits_;
  Batch batch_;
};

}  // namespace

std::unique_ptr<Intake> recording_intake(const Bench& bench) { return std::make_unique<RecordingIntake>(bench); }

}  // namespace millwatch::acoustic
