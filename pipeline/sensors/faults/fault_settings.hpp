#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch::sensors::faults {

inline constexpr Setting kMethod{
    .key = "faults.method",
    .type = Setting::kChoice,
    .fallback = "mahalanobis",
    .choices = "mahalanobis, pca",
    .help = "The score of a row: its smoothed distance with a measured limit, or textbook T2 and Q."};
inline constexpr Setting kCalibration{
    .key = "faults.calibration",
    .type = Setting::kPath,
    .derived = "held-out blocks of the baseline",
    .help = "A healthy file or folder, other than the baseline, to take the limit and the alarm level from."};
inline constexpr Setting kTrend{.key = "faults.trend",
                                .type = Setting::kChoice,
                                .fallback = "hops",
                                .choices = "hops, rows",
                                .help = "Publish `fault_score` as each hop's highest, or for every row."};
inline constexpr Setting kMargin{.key = "faults.margin",
                                 .type = Setting::kNumber,
                                 .fallback = "1",
                                 .least = "0.1",
                                 .most = "1000000",
                                 .help = "Multiplies the alarm level. Higher is quieter, and sees less."};
inline constexpr Setting kRows{.key = "faults.rows",
                               .type = Setting::kInteger,
                               .fallback = "3",
                               .least = "1",
                               .most = "1000",
                               .help = "So many rows running must be over the alarm level. Fewer are a spike."};
inline constexpr Setting kRamp{.key = "faults.ramp",
                               .type = Setting::kDuration,
                               .derived = "twice the baseline's longest",
                               .least = "0s",
                               .most = "366d",
                               .help = "The longest that a change from one operating state to another may take."};
inline constexpr Setting kVariance{
    .key = "faults.variance",
    .type = Setting::kNumber,
    .fallback = "0.95",
    .least = "0.5",
    .most = "0.9999",
    .help = "With `pca`, and for `select`: the share of the variance in the components."};

struct FaultConfig {
  FaultConfig(const Settings& settings, Duration interval)
      : pca(settings.text(kMethod) == "pca"),
        calibrated(settings.has(kCalibration)),
        every_row(settings.text(kTrend) == "rows"),
        margin(settings.number(kMargin)),
        rows(static_cast<std::size_t>(settings.integer(kRows))),
        ramp(settings.has(kRamp) ? std::optional(settings.duration(kRamp) / interval) : std::nullopt),
        variance(settings.number(kVariance)) {}

  static Schema schema() { return {&kMethod, &kCalibration, &kTrend, &kMargin, &kRows, &kRamp, &kVariance}; }

  bool pca;
  bool calibrated;
  bool every_row;
  double margin;
  std::size_t rows;
  /// In rows.
  std::optional<std::int64_t> ramp;
  double variance;
};

}  // namespace millwatch::sensors::faults
