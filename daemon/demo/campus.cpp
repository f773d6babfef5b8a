#include "daemon/demo/campus.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <array>
#include <cmath>
#include <numbers>
#include <random>

namespace millwatch::demo {
namespace {

/// About normal, with a variance of 1. The same numbers always give the same one, in whatever order they are asked.
float noise(std::uint64_t seed, std::int64_t a, std::int64_t b) {
  const std::array key{a, b};
  const std::uint64_t bits = XXH3_64bits_withSeed(key.data(), sizeof key, seed);
  const auto sum = static_cast<float>((bits & 0x1FFFFF) + (bits >> 21 & 0x1FFFFF) + (bits >> 42 & 0x1FFFFF));
  return sum / 0x100000 - 3;
}

}  // namespace

Campus::Campus(const CampusOptions& options) : options_(options) {
  std::mt19937_64 random(options.seed);
  const auto between = [&](float low, float high) { return std::uniform_real_distribution(low, high)(random); };
  for (int i = 0; i < options.buildings; ++i) {
    const float base = std::exp(between(2, 5));
    buildings_.push_back({base, base * between(0.3F, 1.6F), between(0, 0.4F), base * between(0, 0.04F),
                          base * between(0, 0.05F), between(0.25F, 0.5F), static_cast<int>(between(6, 10)),
                          static_cast<int>(between(16, 22))});
  }
}

StreamConfig Campus::stream() {
  StreamConfig config("campus", find_kind("meters", "demo"));
  config.assign(fmt::format("temperature={}", kTemperature));
  config.check();
  return config;
}

std::string Campus::name_of(int building) {
  static constexpr std::array kNames{"Library",     "Chemistry", "Sports-hall", "Refectory",
                                     "Engineering", "Theatre",   "Offices",     "Workshop"};
  return building < std::ssize(kNames) ? kNames[building] : fmt::format("Block-{}", building - std::ssize(kNames) + 1);
}

double Campus::temperature(int hour, std::uint64_t seed) {
  constexpr int kSpell = 96;
  const double turn = 2 * std::numbers::pi;
  const double spell =
      std::lerp(noise(seed, -1, hour / kSpell), noise(seed, -1, hour / kSpell + 1), 1.0 * (hour % kSpell) / kSpell);
  return std::round(
             10 * (12 - 9 * std::cos(turn * (hour - 360) / 8766) - 4 * std::cos(turn * (hour - 3) / 24) + 3 * spell)) /
         10;
}

float Campus::healthy(int building, int hour, float outdoor) const {
  const Building& b = buildings_[building];
  const bool open = hour % 24 >= b.opens && hour % 24 < b.closes;
  const float work = !open ? 0 : b.work * (hour / 24 % 7 >= 5 ? b.weekend : 1);
  const float weather = b.heating * std::max(0.0F, 15 - outdoor) + b.cooling * std::max(0.0F, outdoor - 19);
  return b.base + work + weather + (0.03F * b.base + b.noise * work) * noise(options_.seed, building, hour);
}

float Campus::reading(int building, int hour) const {
  return reading(building, hour, static_cast<float>(temperature(hour, options_.seed)));
}

float Campus::reading(int building, int hour, float outdoor) const {
  const auto has = [&](const Trouble& trouble) {
    return options_.faults && building >= trouble.first_building &&
           building < trouble.first_building + trouble.buildings && hour / 24 >= trouble.first_day &&
           hour / 24 < trouble.first_day + trouble.days;
  };
  if (has(kOutage)) return NAN;
  if (has(kStuck)) return reading(building, 24 * kStuck.first_day - 1);
  float kwh = healthy(building, hour, outdoor);
  if (has(kLeftOn) && (hour % 24 < 7 || hour % 24 >= 19)) kwh += 0.55F * buildings_[building].base;
  if (has(kChiller)) kwh *= 1.6F;
  return std::round(10 * kwh) / 10;
}

v1::Header Campus::message(int first_hour, int hours, std::vector<float>& values, int first_building,
                           int buildings) const {
  const int end = first_building + std::min(buildings, options_.buildings - first_building);
  v1::Header header;
  v1::DenseRows& dense = *header.mutable_dense();
  dense.set_type(v1::FLOAT32);
  dense.set_rows(hours);
  dense.set_columns(end - first_building + 1);
  dense.set_start_ns(to_ns(kStart + std::chrono::hours{first_hour}));
  dense.set_step_ns(Duration{std::chrono::hours{1}}.count());
  dense.add_tags(kTemperature);
  for (int building = first_building; building < end; ++building) dense.add_tags(name_of(building));
  values.clear();
  for (int hour = first_hour; hour < first_hour + hours; ++hour) {
    const float outdoor = values.emplace_back(temperature(hour, options_.seed));
    for (int building = first_building; building < end; ++building) values.push_back(reading(building, hour, outdoor));
  }
  return header;
}

}  // namespace millwatch::demo
