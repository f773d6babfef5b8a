#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch::sensors::drift {

inline constexpr Setting kFalseAlarmRate{
    .key = "drift.false_alarm_rate",
    .type = Setting::kNumber,
    .fallback = "0.001",
    .least = "1e-9",
    .most = "0.1",
    .help = "The nominal chance that a healthy window crosses any limit. Lower is quieter, and slower."};
inline constexpr Setting kFactors{
    .key = "drift.factors",
    .type = Setting::kInteger,
    .fallback = "32",
    .least = "0",
    .most = "256",
    .help = "The most common movements, such as load, to explain away: up to half the tags."};
inline constexpr Setting kMinLevel{.key = "drift.min_level",
                                   .type = Setting::kNumber,
                                   .fallback = "3",
                                   .least = "0",
                                   .most = "100",
                                   .help = "The least limit on a tag's level, in standard deviations."};
inline constexpr Setting kMinSpread{.key = "drift.min_spread",
                                    .type = Setting::kNumber,
                                    .fallback = "2",
                                    .least = "1",
                                    .most = "1000",
                                    .help = "The least limit on a tag's variance, as a multiple of its usual one."};
inline constexpr Setting kOutside{
    .key = "drift.outside",
    .type = Setting::kNumber,
    .fallback = "4",
    .least = "1",
    .most = "1000",
    .help = "Rows are in no known state beyond this multiple of the usual squared distance."};
inline constexpr Setting kAbrupt{.key = "drift.abrupt",
                                 .type = Setting::kNumber,
                                 .fallback = "5",
                                 .least = "0",
                                 .most = "1000",
                                 .help = "A change is abrupt if it grew by this many standard errors within a window."};
inline constexpr Setting kMinJump{
    .key = "drift.min_jump",
    .type = Setting::kNumber,
    .fallback = "0.25",
    .least = "0.01",
    .most = "1000",
    .help = "The least limit on a tag's lasting jump, as a share of its range in the baseline."};

struct DriftConfig {
  explicit DriftConfig(const Settings& settings)
      : false_alarm_rate(settings.number(kFalseAlarmRate)),
        factors(settings.integer(kFactors)),
        min_level(settings.number(kMinLevel)),
        min_spread(settings.number(kMinSpread)),
        outside(settings.number(kOutside)),
        abrupt(settings.number(kAbrupt)),
        min_jump(settings.number(kMinJump)) {}

  static Schema schema() {
    return {&kFalseAlarmRate, &kFactors, &kMinLevel, &kMinSpread, &kOutside, &kAbrupt, &kMinJump};
  }

  double false_alarm_rate;
  std::int64_t factors;
  double min_level;
  double min_spread;
  double outside;
  double abrupt;
  double min_jump;
};

}  // namespace millwatch::sensors::drift
