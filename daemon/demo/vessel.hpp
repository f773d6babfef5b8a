#pragma once

#include <random>

#include "daemon/config/config.hpp"
#include "pipeline/acoustic/kernels/surface.hpp"

namespace millwatch::demo {

struct VesselOptions {
  std::uint64_t seed = 1;
  /// A minute, from anywhere on the shell.
  double scattered = 3;
  double rubbing = 3;
  /// The crack begins then, with a burst in three minutes, and doubles its rate every quarter of an hour.
  std::optional<Duration> crack_from = std::chrono::minutes{60};
  /// Of each record.
  int samples = 4096;
};

/// A steel shell with two rings of four sensors, and an instrument that records each event. A burst reaches a sensor as
/// a weak fast wave and a strong slow one, fainter the further it has come.
class Vessel {
 public:
  static constexpr int kChannels = 8;
  static constexpr int kRate = 2'000'000;
  static constexpr double kRadius = 0.5;
  static constexpr double kSpeed = 5000;
  static constexpr acoustic::Surface kShell{2 * std::numbers::pi * kRadius};
  static constexpr TimePoint kStart = std::chrono::sys_days{std::chrono::year{2025} / 3 / 1};

  enum class Kind { kRubbing, kScattered, kCrack };
  struct Source {
    Kind kind = Kind::kScattered;
    acoustic::Point place;
    TimePoint time = kStart;
    /// In counts, at a metre.
    double size = 1000;
  };

  explicit Vessel(const VesselOptions& options);

  static acoustic::Point sensor(int index);
  /// As a `sensors` file.
  static std::string table();
  /// A stream of records, with the table already read.
  static StreamConfig stream(const std::string& name = "vessel");

  acoustic::Point crack() const { return crack_; }
  acoustic::Point anywhere();
  Source next();
  /// Adds the record to `samples`, channel by channel.
  void record(const Source& source, std::vector<std::int16_t>& samples);
  /// For records of these.
  v1::Header header(std::span<const Source> sources) const;

 private:
  double uniform(double from, double to);
  double normal();

  VesselOptions options_;
  std::mt19937_64 random_;
  /// Of unit variance. Records take their noise from random places in it.
  std::vector<float> hiss_;
  acoustic::Point crack_;
  TimePoint time_ = kStart;
};

}  // namespace millwatch::demo
