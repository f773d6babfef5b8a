#include "daemon/demo/plant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace millwatch::demo {
namespace {

struct Quantity {
  std::string_view prefix;
  std::string_view unit;
  double nominal;
};
constexpr std::array<Quantity, 5> kQuantities{
    {{"FT", "t/h", 120}, {"TT", "°C", 180}, {"PT", "bar", 12}, {"LT", "%", 55}, {"JT", "kW", 640}}};

constexpr double kDay = 1440;
constexpr std::array<double, 4> kLoadMinutes{60, 180, 480, 720};
constexpr std::array<double, 3> kUsualMix{0.45, 0.35, 0.2};
constexpr std::array<double, 3> kChangedMix{0.1, 0.25, 0.65};

// In standard deviations of load.
constexpr double kStateSpacing = 2.5;
constexpr double kNoise = 0.35;
constexpr double kCreep = 0.03;
constexpr double kDriftPerDay = 0.18;
constexpr double kStep = 1;

double memory_of(double minutes) { return std::exp(-1 / minutes); }

}  // namespace

Plant::Plant(const PlantOptions& options) : options_(options), random_(options.seed) {
  for (int number = 0; number < options.tags; ++number) instruments_.push_back(make_instrument(number));
  for (int k = 0; k < kLoads; ++k) loads_.at(k) = {memory_of(kLoadMinutes.at(k)), normal_(random_)};
  guilty_ = random_() % instruments_.size();
  fault_sign_ = random_() % 2 == 0 ? 1 : -1;
  dwell_minutes_ = static_cast<int>(uniform(60, 480));
  std::vector<double> scales(instruments_.size());
  std::ranges::transform(instruments_, scales.begin(), &Instrument::scale);
  if (options.rough) roughness_.emplace(options.seed, scales, names_, units_);
  values_.resize(names_.size());
}

Plant::Instrument Plant::make_instrument(int number) {
  const Quantity& quantity = kQuantities.at(number % kQuantities.size());
  names_.push_back(fmt::format("{}-{}", quantity.prefix, 201 + number / kQuantities.size()));
  units_.emplace_back(quantity.unit);

  Instrument instrument{.nominal = quantity.nominal * uniform(0.6, 1.3)};
  instrument.scale = instrument.nominal * uniform(0.01, 0.03);
  for (double& level : instrument.level) level = kStateSpacing * normal_(random_);
  double squares = 0;
  for (double& loading : instrument.loading) squares += std::pow(loading = normal_(random_), 2);
  for (double& loading : instrument.loading) loading /= std::sqrt(squares);
  instrument.noise = {memory_of(uniform(3, 20)), normal_(random_)};
  instrument.creep = {memory_of(kDay / 2), normal_(random_)};
  return instrument;
}

double Plant::next(Wander& wander) {
  wander.value = wander.memory * wander.value + std::sqrt(1 - wander.memory * wander.memory) * normal_(random_);
  return wander.value;
}

double Plant::uniform(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

void Plant::step() {
  do {
    advance();
  } while (outage_minutes_ > 0);
}

void Plant::advance() {
  ++minute_;
  if (outage_minutes_ > 0) {
    --outage_minutes_;
  } else if (minute_ > 0 && uniform(0, 6 * kDay) < 1) {
    outage_minutes_ = static_cast<int>(uniform(10, 90));
  }
  const bool turns_new = options_.fault == Fault::kNewState && faulty() && state_ != kStates - 1;
  if (--dwell_minutes_ <= 0 || turns_new) change_state();
  if (ramp_minutes_ > 0) {
    for (int s = 0; s < kStates; ++s) blend_.at(s) += ((s == state_ ? 1 : 0) - blend_.at(s)) / ramp_minutes_;
    --ramp_minutes_;
  }
  for (Wander& load : loads_) next(load);
  for (std::size_t j = 0; j < instruments_.size(); ++j) values_[j] = read(instruments_[j], j == guilty_ && faulty());
  if (roughness_) roughness_->apply(minute_, values_);
}

void Plant::change_state() {
  const auto& mix = options_.fault == Fault::kMix && faulty() ? kChangedMix : kUsualMix;
  state_ = std::discrete_distribution<int>(mix.begin(), mix.end())(random_);
  if (options_.fault == Fault::kNewState && faulty()) state_ = kStates - 1;
  dwell_minutes_ = static_cast<int>(uniform(120, 480));
  ramp_minutes_ = static_cast<int>(uniform(10, 30));
}

double Plant::read(Instrument& instrument, bool guilty) {
  const double noise = guilty && options_.fault == Fault::kNoise ? 4 * kNoise : kNoise;
  double value = noise * next(instrument.noise);
  value += kCreep * next(instrument.creep);
  for (int s = 0; s < kStates; ++s) value += blend_.at(s) * instrument.level.at(s);
  for (int k = 0; k < kLoads; ++k) value += loads_.at(k).value * instrument.loading.at(k);

  if (instrument.dropout_minutes > 0) {
    --instrument.dropout_minutes;
  } else if (uniform(0, 10 * kDay) < 1) {
    instrument.dropout_minutes = static_cast<int>(uniform(1, 40));
  }
  if (instrument.dropout_minutes > 0 || (guilty && options_.fault == Fault::kDeadTag)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return instrument.nominal + instrument.scale * value + (guilty ? fault_size() : 0);
}

double Plant::fault_size() const {
  if (!faulty()) return 0;
  const double drift = kDriftPerDay * to_seconds(minute_ * kInterval - options_.fault_after) / 86400;
  const double size = options_.fault == Fault::kDrift        ? drift
                      : options_.fault == Fault::kStateDrift ? drift * blend_[1]
                      : options_.fault == Fault::kStep       ? kStep
                                                             : 0;
  return fault_sign_ * size * instruments_[guilty_].scale;
}

}  // namespace millwatch::demo
