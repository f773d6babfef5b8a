#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace millwatch::demo {

/// What a real export has, and a textbook plant lacks. The weather and the season move the tags. About once a week
/// the plant shuts down for hours: flows stop, and pressures and temperatures fade. One tag drops out as -9999.
/// It also adds tags: the outdoor temperature, a running flag, a relay, a valve, two counters and a spare input.
class Roughness {
 public:
  static constexpr const char* kRunning = "RUN";

  /// Appends its own tags to the plant's. `scales` are the plant's standard deviations of load.
  Roughness(std::uint64_t seed, std::span<const double> scales, std::vector<std::string>& names,
            std::vector<std::string>& units);

  /// Changes the plant's values for this minute, and writes its own after them.
  void apply(std::int64_t minute, std::span<double> values);

 private:
  struct Response {
    char quantity = 0;
    double scale = 0;
    /// To a degree outdoors, in the tag's unit.
    double gain = 0;
    /// 1 when running, and 0 at rest.
    double warmth = 1;
  };

  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }
  void switch_things();
  double respond(Response& tag, double running_value, double outdoors);

  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::vector<Response> tags_;
  /// Of the year, at the start.
  double phase_;
  double weather_ = 0;
  bool running_ = true;
  double minutes_to_switch_;
  bool relay_ = false;
  double hours_run_ = 20'000;
  double tonnes_ = 2'000'000;
  double flow_ = 0;
};

}  // namespace millwatch::demo
