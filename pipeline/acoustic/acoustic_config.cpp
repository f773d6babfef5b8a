#include "pipeline/acoustic/acoustic_config.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace millwatch::acoustic {
namespace {

constexpr Duration kLongestHit = std::chrono::milliseconds{100};
constexpr std::int64_t kLeastDefinition = 8;
constexpr double kLeastSamplesAcross = 20;

std::optional<double> number_if_set(const Settings& settings, const Setting& setting) {
  return settings.has(setting) ? std::optional(settings.number(setting)) : std::nullopt;
}

Duration event_window_of(const Settings& settings, const Layout& layout) {
  if (settings.has(kEventWindow)) return settings.duration(kEventWindow);
  if (layout.sensors.empty()) return std::chrono::milliseconds{1};
  const std::chrono::duration<double> window(1.2 * layout.span / layout.speed);
  if (window <= kLongestHit) return std::chrono::round<Duration>(window);
  throw settings.error(kSensors,
                       fmt::format("the sensors are up to {:.0f} m apart, which is too far for one event at {} m/s; "
                                   "check the table's unit and speed, or set event_window",
                                   layout.span, layout.speed));
}

}  // namespace

AcousticConfig::AcousticConfig(const Settings& settings)
    : layout(settings),
      records(settings.flag(kRecords)),
      excluded(channels_of(settings, kExclude)),
      interval(settings.duration(kInterval)),
      lateness(settings.duration(kLateness)),
      high_pass(frequency_of(settings, kHighPass)),
      event_window(event_window_of(settings, layout)),
      record_samples(static_cast<int>(settings.integer(kRecordSamples))),
      filter_ratio(settings.number(kFilterRatio)),
      scaling(settings.text(kSpectra) == "unit_power" ? Scaling::kUnitPower : Scaling::kPeakScaled),
      hop(settings.duration(kHop)),
      window(settings.duration(kWindow)),
      max_events(settings.integer(kMaxEvents)),
      max_spectra(settings.integer(kMaxSpectra)),
      neighbours(static_cast<int>(settings.integer(kNeighbours))),
      family_distance(settings.number(kFamilyDistance)),
      min_growth(settings.integer(kMinGrowth)),
      growth_factor(settings.number(kGrowthFactor)),
      min_rate(settings.number(kMinRate)),
      rate_factor(settings.number(kRateFactor)),
      b_limit(settings.number(kBLimit)),
      b_floor(number_if_set(settings, kBFloor)),
      b_events(settings.integer(kBEvents)),
      list_hits(settings.flag(kListHits)),
      list_members(settings.flag(kListMembers)),
      volts_per_count_(voltage_of(settings, kVoltsPerCount)),
      full_scale_(number_if_set(settings, kFullScale)),
      threshold_(level_of(settings, kThreshold)),
      low_pass_(frequency_of(settings, kLowPass)),
      jitter_(settings.has(kJitter) ? std::optional(settings.duration(kJitter)) : std::nullopt),
      hit_definition_(settings.duration(kHitDefinition)),
      lockout_(settings.duration(kLockout)),
      gate_given_(settings.has(kGate)),
      neighbour_radius_(length_of(settings, kNeighbourRadius)),
      cluster_distance_(length_of(settings, kClusterDistance)),
      recipe_{.conditioning = {.offset_samples = static_cast<int>(settings.integer(kOffsetSamples)),
                               .noise_samples = static_cast<int>(settings.integer(kNoiseSamples)),
                               .noise_factor = settings.number(kNoiseFactor)},
              .filter_block = static_cast<int>(settings.integer(kFilterBlock)),
              .picker = settings.text(kPick) == "aic" ? Picker::kAic : Picker::kThreshold,
              .scaling = scaling} {
  if (window < 2 * hop) {
    if (settings.has(kHop)) {
      throw settings.error(kHop, fmt::format("hop is {}; use at most half of window, which is {}", format_duration(hop),
                                             format_duration(window)));
    }
    hop = window / 2;
  }
  if (high_pass && low_pass_ && *low_pass_ <= *high_pass)
    throw settings.error(kLowPass, "low_pass is not above high_pass, which would leave nothing");
}

double AcousticConfig::volts_per_count(const Format& format) const {
  const double usual = format.type == SampleType::kInt16 ? 1e-6 : 1;
  return volts_per_count_.value_or(format.volts_per_count > 0 ? format.volts_per_count : usual);
}

double AcousticConfig::decibels(const Format& format, double size) const {
  return 20 * std::log10(std::max(size * volts_per_count(format), 1e-30) / 1e-6);
}

bool AcousticConfig::clipped(const Format& format, const Reading& reading) const {
  const double usual = format.type == SampleType::kInt16 ? INT16_MAX : INFINITY;
  const double limit = full_scale_.value_or(format.full_scale > 0 ? format.full_scale : usual);
  return std::max(reading.highest, -reading.lowest) >= static_cast<float>(limit);
}

Recipe AcousticConfig::recipe(const Format& format) const {
  Recipe recipe = recipe_;
  Conditioning& conditioning = recipe.conditioning;
  if (high_pass) conditioning.high_pass = HighPass::at(*high_pass / format.rate);
  if (low_pass_) recipe.low_pass = std::min(*low_pass_ / format.rate, 0.5);
  if (format.threshold > 0) conditioning.threshold = format.threshold;
  if (threshold_) conditioning.threshold = threshold_->value / (threshold_->in_volts ? volts_per_count(format) : 1);
  if (format.pretrigger > 0) {
    conditioning.offset_samples = std::min(conditioning.offset_samples, format.pretrigger);
    conditioning.noise_samples = std::min(conditioning.noise_samples, format.pretrigger);
  }
  return recipe;
}

HitRules AcousticConfig::hit_rules(const Format& format) const {
  return {std::max(format.samples_in(hit_definition_), kLeastDefinition), format.samples_in(lockout_),
          format.samples_in(kLongestHit)};
}

Duration AcousticConfig::jitter(const Format& format) const {
  return jitter_.value_or(std::max<Duration>(format.time_of(1), std::chrono::microseconds{1}));
}

Search AcousticConfig::search(double rate) const {
  Search search = layout.search;
  if (!gate_given_) search.gate = std::max(search.gate, layout.speed / rate);
  return search;
}

double AcousticConfig::lowest_rate() const {
  return layout.sensors.empty() || neighbour_radius_ ? 0 : kLeastSamplesAcross * layout.speed / layout.span;
}

Radii AcousticConfig::radii(double rate) const {
  const double neighbour = neighbour_radius_.value_or(std::max(2 * layout.search.gate, layout.speed / rate));
  return {neighbour, cluster_distance_.value_or(2 * neighbour)};
}

}  // namespace millwatch::acoustic
