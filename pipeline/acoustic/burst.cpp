#include "pipeline/acoustic/burst.hpp"

#include <algorithm>
#include <cfloat>

namespace millwatch::acoustic {
namespace {

/// As in the middle of four sensors.
constexpr std::size_t kMostSpectra = 4;

/// Shares the power out among the bins of a shorter record, so that long records of any length can be compared.
std::vector<float> coarsened(std::span<const float> fine, int length, int shorter) {
  std::vector<float> coarse(bins_of(shorter));
  const double width = static_cast<double>(shorter) / length;
  for (std::size_t bin = 0; bin < fine.size(); ++bin) {
    const double from = (static_cast<double>(bin) - 0.5) * width + 0.5;
    const auto band = std::min(static_cast<std::size_t>(from), coarse.size() - 1);
    const auto share = static_cast<float>(std::min((static_cast<double>(band) + 1 - from) / width, 1.0));
    coarse[band] += share * fine[bin];
    coarse[std::min(band + 1, coarse.size() - 1)] += (1 - share) * fine[bin];
  }
  return coarse;
}

/// Within a cluster, the way to a sensor differs by up to about twice its width.
std::vector<int> early_channels(const Burst& burst, const AcousticConfig& config) {
  std::vector<int> early;
  if (!burst.result.passed() || burst.first() == nullptr) return early;
  const TimePoint first = *burst.first()->hit;
  const double width = config.radii(burst.rate).cluster;
  for (int i = 0; i < std::ssize(burst.channels); ++i) {
    const auto& hit = burst.channels[i].hit;
    if (hit && to_seconds(*hit - first) * config.layout.speed <= 2 * width) early.push_back(i);
  }
  std::ranges::stable_sort(early, {}, [&](int i) { return *burst.channels[i].hit; });
  early.resize(std::min(early.size(), kMostSpectra));
  return early;
}

}  // namespace

TimedHit describe(const Hit& hit, int channel, const std::string& name, TimePoint start, const Format& format,
                  const AcousticConfig& config) {
  const double volts = config.volts_per_count(format);
  v1::Hit out;
  out.set_name(name);
  out.set_channel(channel);
  out.set_first_sample(hit.first);
  out.set_amplitude_db(config.decibels(format, hit.sums.peak));
  out.set_threshold_db(config.decibels(format, hit.threshold));
  out.set_rise_seconds(static_cast<double>(hit.sums.peak_at - hit.first) / format.rate);
  out.set_duration_seconds(static_cast<double>(hit.last - hit.first) / format.rate);
  out.set_counts(hit.sums.crossings);
  out.set_energy_eu(1e14 * hit.sums.energy * volts * volts / format.rate);
  out.set_signal_strength_nvs(1e9 * hit.sums.strength * volts / format.rate);
  out.set_cut(hit.cut);
  return {start + format.time_of(hit.first), std::move(out)};
}

Heard Heard::from(const Reading& reading, int channel, TimePoint start, const Format& format,
                  const AcousticConfig& config) {
  Heard heard{.channel = channel, .dead = reading.dead()};
  if (heard.dead) return heard;
  heard.amplitude_db = config.decibels(format, reading.peak);
  heard.ratio = reading.ratio;
  heard.clipped = config.clipped(format, reading);
  if (reading.first_over < 0) return heard;
  heard.margin = reading.peak / std::max(reading.threshold, FLT_MIN);
  heard.hit = start + format.time_of(reading.first_over);
  if (reading.pick >= 0)
    heard.pick = reading.pick * 1e9 / format.rate - static_cast<double>((*heard.hit - start).count());
  return heard;
}

const Heard* Burst::first() const {
  const auto first = std::ranges::min_element(
      channels, {}, [](const Heard& heard) { return std::pair(heard.hit.value_or(TimePoint::max()), heard.channel); });
  return first != channels.end() && first->hit ? &*first : nullptr;
}

std::vector<int> Burst::clear_channels(const AcousticConfig& config) const {
  std::vector<int> numbers;
  for (const Heard& heard : channels) {
    if (heard.is_clear(config)) numbers.push_back(heard.channel);
  }
  return numbers;
}

void Burst::flag(v1::Burst::Flag flag) {
  if (!flagged(flag)) result.add_flags(flag);
}

bool Burst::flagged(v1::Burst::Flag flag) const { return std::ranges::count(result.flags(), flag) > 0; }

void Burst::screen(const AcousticConfig& config, int least) {
  std::vector<float> ratios(std::max<std::size_t>(channels.size(), least));
  std::ranges::transform(channels, ratios.begin(), &Heard::ratio);
  std::ranges::sort(ratios, std::greater{});
  result.set_ratio(ratios[least - 1]);
  result.set_passed(result.ratio() > config.filter_ratio);
  if (!result.passed()) too_few = clear_channels(config);
  if (!too_few.empty()) flag(v1::Burst::FEW_CHANNELS);
  if (std::ranges::any_of(channels, &Heard::clipped)) flag(v1::Burst::CLIPPED);
  if (std::ranges::any_of(channels, &Heard::dead)) flag(v1::Burst::DEAD_CHANNEL);
  if (const Heard* heard = first()) {
    result.set_first_channel(heard->channel);
    result.set_amplitude_db(heard->amplitude_db);
  }
}

void keep_early_spectra(Burst& burst, const AcousticConfig& config) {
  const std::vector<int> early = early_channels(burst, config);
  for (int i = 0; i < std::ssize(burst.channels); ++i) {
    if (std::ranges::count(early, i) == 0) burst.channels[i].spectrum.reset();
  }
}

void take_spectra(Examiner& examiner, int length, std::span<Burst> bursts, const AcousticConfig& config, bool single) {
  if (config.layout.sensors.empty() || config.max_spectra == 0) return;
  std::vector<int> traces;
  std::vector<Heard*> takers;
  int first_trace = 0;
  for (Burst& burst : bursts) {
    for (const int i : single ? std::vector{0} : early_channels(burst, config)) {
      traces.push_back(first_trace + i);
      takers.push_back(&burst.channels[i]);
      takers.back()->spectrum = {takers.back()->channel, burst.rate, std::min(length, config.record_samples)};
    }
    first_trace += static_cast<int>(burst.channels.size());
  }
  if (traces.empty()) return;
  const std::span<const float> spectra = examiner.spectra(traces);
  for (std::size_t i = 0; i < takers.size(); ++i) {
    const auto values = spectra.subspan(i * bins_of(length), bins_of(length));
    takers[i]->spectrum->values = length > config.record_samples ? coarsened(values, length, config.record_samples)
                                                                 : std::vector(values.begin(), values.end());
  }
}

}  // namespace millwatch::acoustic
