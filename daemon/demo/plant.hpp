#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/demo/roughness.hpp"
#include "pipeline/core/time.hpp"

namespace millwatch::demo {

enum class Fault { kNone, kMix, kDrift, kStateDrift, kStep, kNewState, kNoise, kDeadTag };

struct FaultInfo {
  Fault fault;
  std::string_view name;
  /// "{}" is the guilty tag.
  std::string_view story;
};

inline constexpr std::array<FaultInfo, 8> kFaults{{
    {Fault::kNone, "none", "nothing goes wrong"},
    {Fault::kMix, "mix", "the plant spends its time in the same states, but in other shares; that is no fault"},
    {Fault::kDrift, "drift", "{} starts to drift, far more slowly than load moves it"},
    {Fault::kStateDrift, "state-drift", "{} starts to drift, in one operating state only"},
    {Fault::kStep, "step", "{} steps, by less than load moves it"},
    {Fault::kNewState, "new-state", "the plant enters an operating state that it has never been in"},
    {Fault::kNoise, "noise", "{} turns noisy"},
    {Fault::kDeadTag, "dead-tag", "{} stops reporting"},
}};

struct PlantOptions {
  int tags = 40;
  std::uint64_t seed = 1;
  Fault fault = Fault::kNone;
  Duration fault_after = std::chrono::days{18};
  /// Adds a Roughness.
  bool rough = false;
};

/// A simulated plant, read once a minute. It moves between three operating states along ramps; load wanders over
/// hours and moves all tags together; each tag's own noise is sticky; tags drop out, and so does the whole feed.
/// One seed gives the same plant whatever the fault, up to the moment that it starts.
class Plant {
 public:
  static constexpr Duration kInterval = std::chrono::minutes{1};
  static constexpr TimePoint kStart = std::chrono::sys_days{std::chrono::year{2025} / 3 / 1};

  explicit Plant(const PlantOptions& options);

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<std::string>& units() const { return units_; }
  const std::string& guilty_tag() const { return names_[guilty_]; }

  /// Moves on to the next row that the feed delivers.
  void step();
  TimePoint time() const { return kStart + minute_ * kInterval; }
  /// NaN where a tag has dropped out.
  std::span<const double> values() const { return values_; }
  /// What the fault adds to the guilty tag now, in its own unit.
  double fault_size() const;

 private:
  static constexpr int kStates = 4;  // the last is the new one
  static constexpr int kLoads = 4;

  /// Autoregressive noise of unit variance.
  struct Wander {
    double memory = 0;
    double value = 0;
  };
  struct Instrument {
    double nominal = 0;
    /// One standard deviation of load, in the tag's unit. The sizes below are multiples of it.
    double scale = 0;
    std::array<double, kStates> level{};
    std::array<double, kLoads> loading{};
    Wander noise;
    Wander creep;
    int dropout_minutes = 0;
  };

  Instrument make_instrument(int number);
  double next(Wander& wander);
  double uniform(double low, double high);
  bool faulty() const { return minute_ * kInterval >= options_.fault_after; }
  void advance();
  void change_state();
  double read(Instrument& instrument, bool guilty);

  PlantOptions options_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::vector<std::string> names_;
  std::vector<std::string> units_;
  std::vector<Instrument> instruments_;
  std::array<Wander, kLoads> loads_;
  std::optional<Roughness> roughness_;
  std::size_t guilty_ = 0;
  double fault_sign_ = 1;

  std::int64_t minute_ = -1;
  int state_ = 0;
  /// How much of each state is in the plant now: a ramp is a blend.
  std::array<double, kStates> blend_{1};
  int dwell_minutes_ = 0;
  int ramp_minutes_ = 0;
  int outage_minutes_ = 0;
  std::vector<double> values_;
};

}  // namespace millwatch::demo
