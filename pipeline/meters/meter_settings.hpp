#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch::meters {

// What the readings mean. A sender may say otherwise for its own.

inline constexpr Setting kMeasure{
    .key = "measure",
    .type = Setting::kChoice,
    .fallback = "auto",
    .choices = "auto, energy, power, register",
    .help = "Each interval's energy, its mean power, or a total that counts up. `auto` goes by the unit and the file."};
inline constexpr Setting kUnit{
    .key = "unit",
    .fallback = "auto",
    .takes = "Wh, kWh, MWh, MJ, GJ, therm, W, kW or MW, or an amount of one such as `11.2kWh` for a cubic metre of gas",
    .help = "`auto` takes what the file or the message states, and else kWh, or kW for power."};
inline constexpr Setting kStamps{
    .key = "stamps",
    .type = Setting::kChoice,
    .fallback = "auto",
    .choices = "auto, start, end",
    .help = "Which end of its interval a time marks. `auto` is the start, unless a file shows otherwise."};
inline constexpr Setting kInterval{
    .key = "interval",
    .type = Setting::kDuration,
    .derived = "each meter's own spacing in a file",
    .least = "1m",
    .most = "400d",
    .help = "What a reading of energy or power covers. Over 90m, it makes no valid hour."};
inline constexpr Setting kZeroIsMissing{
    .key = "zero_is_missing", .type = Setting::kFlag, .fallback = "false", .help = "A 0 stands for a missing reading."};
inline constexpr Setting kTemperature{.key = "temperature",
                                      .takes = "a name, or `none`",
                                      .help = "The column or tag that holds the outdoor temperature."};
inline constexpr Setting kTemperatureUnit{
    .key = "temperature_unit",
    .type = Setting::kChoice,
    .fallback = "auto",
    .choices = "auto, c, f, k",
    .help = "`auto` takes what the file or the message states, and else Celsius."};

// The fleet.

inline constexpr Setting kMeters{
    .key = "meters", .type = Setting::kList, .derived = "all", .help = "Only these are watched."};
inline constexpr Setting kExclude{
    .key = "exclude",
    .type = Setting::kList,
    .help = "These are not watched. List a meter that has been removed, to end its alarms."};
inline constexpr Setting kMaxMeters{.key = "max_meters",
                                    .type = Setting::kInteger,
                                    .fallback = "300000",
                                    .least = "1",
                                    .most = "2000000",
                                    .help = "A message that would bring more is refused."};
inline constexpr Setting kModulus{.key = "modulus",
                                  .type = Setting::kByName,
                                  .derived = "none, so any fall raises `REGISTER`",
                                  .takes = "a number for all registers or for each, as in {main: 100000}",
                                  .help = "The count at which a register starts again from 0, in the unit of `unit`."};
inline constexpr Setting kMaxPower{
    .key = "max_power",
    .type = Setting::kByName,
    .derived = "none",
    .takes = "a power for all meters or for each, as in {main: 500kW}",
    .help = "An hour or a register's step with more is missing. It tells a rollover from a reset."};
inline constexpr Setting kHolidays{
    .key = "holidays", .type = Setting::kPath, .help = "A file of dates, which are neither scored nor learned from."};

// Alarms.

inline constexpr Setting kLateness{
    .key = "lateness",
    .type = Setting::kDuration,
    .fallback = "36h",
    .least = "0s",
    .most = "30d",
    .help = "An hour is judged this long after its end. Raise it for a supplier who is slow."};
inline constexpr Setting kDaySpreads{.key = "day_spreads",
                                     .type = Setting::kNumber,
                                     .fallback = "3",
                                     .least = "0",
                                     .most = "1000",
                                     .help = "A day is high or low if it is off by more than so many spreads,"};
inline constexpr Setting kDayShare{.key = "day_share",
                                   .type = Setting::kNumber,
                                   .fallback = "0.3",
                                   .least = "0",
                                   .most = "1000",
                                   .help = "and by more than this share of what was expected."};
inline constexpr Setting kDayRun{.key = "day_run",
                                 .type = Setting::kInteger,
                                 .fallback = "2",
                                 .least = "1",
                                 .most = "28",
                                 .help = "So many such days in a row raise `DAY_HIGH` or `DAY_LOW`."};
inline constexpr Setting kNightSpreads{.key = "night_spreads",
                                       .type = Setting::kNumber,
                                       .fallback = "2",
                                       .least = "0",
                                       .most = "1000",
                                       .help = "As `day_spreads`, for `NIGHT_HIGH`."};
inline constexpr Setting kNightShare{.key = "night_share",
                                     .type = Setting::kNumber,
                                     .fallback = "0.15",
                                     .least = "0",
                                     .most = "1000",
                                     .help = "As `day_share`."};
inline constexpr Setting kNightRun{.key = "night_run",
                                   .type = Setting::kInteger,
                                   .fallback = "4",
                                   .least = "1",
                                   .most = "28",
                                   .help = "As `day_run`."};
inline constexpr Setting kMinChange{.key = "min_change",
                                    .type = Setting::kNumber,
                                    .fallback = "0.05",
                                    .least = "0",
                                    .most = "1000000",
                                    .help = "No day or night is off by less than this, in kWh an hour."};
inline constexpr Setting kClearRun{.key = "clear_run",
                                   .type = Setting::kInteger,
                                   .fallback = "7",
                                   .least = "1",
                                   .most = "28",
                                   .help = "So many normal days in a row clear those three alarms."};
inline constexpr Setting kStuckAfter{.key = "stuck_after",
                                     .type = Setting::kDuration,
                                     .fallback = "24h",
                                     .least = "4h",
                                     .most = "28d",
                                     .help = "Raise `STUCK` after this long at one value."};
inline constexpr Setting kMeterSilentAfter{.key = "meter_silent_after",
                                           .type = Setting::kDuration,
                                           .fallback = "24h",
                                           .least = "1h",
                                           .most = "180d",
                                           .help = "Raise `SILENT` when a meter has had no valid hour for this long."};
inline constexpr Setting kListDays{.key = "list_days",
                                   .type = Setting::kFlag,
                                   .fallback = "false",
                                   .help = "Publish each meter's scores for each day."};

/// Those that `send` applies to its files.
inline Schema source_schema() { return {&kMeasure, &kUnit, &kStamps, &kInterval, &kZeroIsMissing, &kTemperatureUnit}; }

inline Schema meter_schema() {
  Schema schema = source_schema();
  schema.insert(schema.end(), {&kTemperature, &kMeters, &kExclude, &kMaxMeters, &kModulus, &kMaxPower, &kHolidays,
                               &kLateness, &kDaySpreads, &kDayShare, &kDayRun, &kNightSpreads, &kNightShare, &kNightRun,
                               &kMinChange, &kClearRun, &kStuckAfter, &kMeterSilentAfter, &kListDays});
  return schema;
}

}  // namespace millwatch::meters
