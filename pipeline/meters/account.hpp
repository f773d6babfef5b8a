#pragma once

#include <span>

#include "pipeline/meters/meter_config.hpp"
#include "pipeline/meters/series.hpp"

namespace millwatch::meters {

/// A longer interval says too little about any one hour.
inline constexpr Second kLongestForHours = 90 * 60;
/// More is a placeholder, and its square would overflow a float.
inline constexpr double kMostKwh = 1e11;
/// A register's step is held against so many reads before it.
inline constexpr int kReadsRecalled = 8;

/// To a Crew, a meter's reading or hour costs as much as so many values of a row, as little of it is in the cache.
inline constexpr std::size_t kValuesPerReading = 16;

/// From one read of a register to the next.
struct RegisterStep {
  enum Kind { kSound, kRollover, kFall, kTooFast, kReturn };

  Kind kind;
  Reading before;
  Reading after;
  double kwh;

  bool is_valid() const { return kind == kSound || kind == kRollover; }
};

/// One meter's readings as they came, from which any hour can be worked out again after a correction.
struct Account {
  struct Totals {
    std::uint32_t readings = 0;
    std::uint32_t estimated = 0;
    double kwh = 0;
  };

  /// The energy of each hour from `first` on, or NaN.
  void hours(Hour first, std::span<float> out) const;
  /// Those whose later read is from `from` up to `to`.
  std::vector<RegisterStep> register_steps(Second from, Second to) const;
  /// Of the valid intervals that start from `from` on.
  Totals totals(Second from) const;
  /// Whether a reading at this time would keep the pace of those before it.
  bool is_due(Second start) const;
  /// Between the last two reads of its register, or 0.
  Second read_step() const { return reads.last() - reads.previous(reads.last()); }

  /// "" for a place that is free.
  std::string name;
  /// One that the settings leave out has no valid hour.
  bool wanted = false;
  RegisterLimits limits;
  Intervals intervals;
  Instants reads;
  /// The end of its newest reading that can make an hour.
  Second reached = kNever;
  /// Of any reading, be it missing or still waiting to be confirmed.
  Second heard = kNever;

  /// The readings are saved apart.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, reached, heard);
  }
};

}  // namespace millwatch::meters
