#include "daemon/demo/roughness.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace millwatch::demo {
namespace {

constexpr double kDay = 1440;
constexpr double kTurn = 2 * std::numbers::pi;
constexpr double kSentinel = -9999;
/// In degrees either way.
constexpr double kSeason = 10;

}  // namespace

Roughness::Roughness(std::uint64_t seed, std::span<const double> scales, std::vector<std::string>& names,
                     std::vector<std::string>& units)
    : random_(~seed), phase_(uniform(0, kTurn)), minutes_to_switch_(uniform(1, 9) * kDay) {
  for (std::size_t j = 0; j < scales.size(); ++j) {
    const char quantity = names[j][0];
    const double sds = quantity == 'T' ? uniform(0.5, 1.5) : uniform(-0.5, 0.5);
    tags_.push_back({quantity, scales[j], sds * scales[j] / kSeason});
  }
  names.insert(names.end(), {"OUTDOORS", kRunning, "XS-101", "FV-101", "KQ-101", "FQ-101", "SPARE"});
  units.insert(units.end(), {"°C", "", "", "%", "h", "t", ""});
}

void Roughness::apply(std::int64_t minute, std::span<double> values) {
  switch_things();
  const double day = static_cast<double>(minute) / kDay;
  const double memory = std::exp(-1 / (2 * kDay));
  weather_ = memory * weather_ + 3 * std::sqrt(1 - memory * memory) * normal_(random_);
  const double outdoors = 10 - kSeason * std::cos(phase_ + kTurn * day / 365) - 3 * std::cos(kTurn * day) + weather_;

  for (std::size_t j = 0; j < tags_.size(); ++j) values[j] = respond(tags_[j], values[j], outdoors);
  if (std::isnan(values[1])) values[1] = kSentinel;
  if (!std::isnan(values[0])) flow_ = values[0];
  hours_run_ += running_ ? 1.0 / 60 : 0;
  tonnes_ += flow_ / 60;
  const double valve = running_ ? std::clamp(75 + 20 * std::sin(7 * day) + 5 * normal_(random_), 0.0, 100.0) : 0;
  const std::array own{outdoors + 0.2 * normal_(random_),
                       running_ ? 1.0 : 0.0,
                       relay_ ? 1.0 : 0.0,
                       valve,
                       std::floor(hours_run_),
                       std::floor(tonnes_),
                       kSentinel};
  std::ranges::copy(own, values.last(own.size()).begin());
}

void Roughness::switch_things() {
  if (uniform(0, 200) < 1) relay_ = !relay_;
  if (--minutes_to_switch_ > 0) return;
  running_ = !running_;
  minutes_to_switch_ = running_ ? uniform(4, 10) * kDay : uniform(4 * 60, 20 * 60);
}

double Roughness::respond(Response& tag, double running_value, double outdoors) {
  running_value += tag.gain * (outdoors - 10);
  if (tag.quantity == 'L') return running_value;
  const double minutes = tag.quantity == 'T' ? (running_ ? 20 : 120) : tag.quantity == 'P' ? 15 : 2;
  tag.warmth += ((running_ ? 1 : 0) - tag.warmth) / minutes;
  if (tag.quantity == 'F' || tag.quantity == 'J') return (tag.warmth < 0.01 ? 0 : tag.warmth) * running_value;
  const double rest = (tag.quantity == 'T' ? outdoors : 1) + 0.1 * tag.scale * normal_(random_);
  return rest + tag.warmth * (running_value - rest);
}

}  // namespace millwatch::demo
