#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch::acoustic {

inline constexpr std::string_view kLength = "a length such as `10mm`, or a number of metres";
inline constexpr std::string_view kFrequency = "a frequency such as `200kHz`, or a number of Hz";

// The input.

inline constexpr Setting kRecords{
    .key = "records",
    .type = Setting::kFlag,
    .fallback = "false",
    .help = "`true` if the instrument triggers, and sends a record of each event or hit."};
inline constexpr Setting kSensors{
    .key = "sensors",
    .type = Setting::kPath,
    .derived = "none, so nothing is located",
    .help = "A table of `channel`, `x_m`, `y_m` and, if they are off the surface, `z_m`."};
inline constexpr Setting kExclude{.key = "exclude",
                                  .type = Setting::kList,
                                  .takes = "a list of channel numbers",
                                  .help = "Channels to leave out. They need not be in the table."};
inline constexpr Setting kVoltsPerCount{.key = "volts_per_count",
                                        .derived = "the sender's, else 1uV for whole numbers and 1V for floats",
                                        .takes = "a voltage such as `3.04uV`, or a number of volts",
                                        .help = "At the sensor. Amplitudes in dB and energies follow from it."};
inline constexpr Setting kFullScale{.key = "full_scale",
                                    .type = Setting::kNumber,
                                    .derived = "the sender's, else 32767 for int16",
                                    .least = "1e-12",
                                    .most = "1e10",
                                    .help = "Samples of this size are clipped."};
inline constexpr Setting kInterval{.key = "interval",
                                   .type = Setting::kDuration,
                                   .fallback = "1s",
                                   .least = "0.001ms",
                                   .most = "1d",
                                   .help = "Records without a time, as from WAV files, are spaced by it."};
inline constexpr Setting kLateness{.key = "lateness",
                                   .type = Setting::kDuration,
                                   .fallback = "200ms",
                                   .least = "0s",
                                   .most = "1h",
                                   .help = "How far behind the newest record another may come."};
inline constexpr Setting kJitter{
    .key = "jitter",
    .type = Setting::kDuration,
    .derived = "one sample, and at least 0.001ms",
    .least = "0s",
    .most = "10s",
    .help = "A block that starts further than this from the last one's end follows a gap."};

// Hits and events.

inline constexpr Setting kOffsetSamples{.key = "offset_samples",
                                        .type = Setting::kInteger,
                                        .fallback = "256",
                                        .least = "0",
                                        .most = "2097152",
                                        .help = "The mean of so many first samples is taken off each channel."};
inline constexpr Setting kHighPass{
    .key = "high_pass", .derived = "none", .takes = kFrequency, .help = "Takes out hum, vibration and drift."};
inline constexpr Setting kThreshold{
    .key = "threshold",
    .derived = "the instrument's, else from each channel's noise",
    .takes = "a level such as `40dB` or `100uV`, or a number in the unit of the samples",
    .help = "A sample that is larger starts a hit."};
inline constexpr Setting kNoiseFactor{.key = "noise_factor",
                                      .type = Setting::kNumber,
                                      .fallback = "6",
                                      .least = "1",
                                      .most = "1000",
                                      .help = "A threshold from the noise is so many standard deviations."};
inline constexpr Setting kNoiseSamples{.key = "noise_samples",
                                       .type = Setting::kInteger,
                                       .fallback = "256",
                                       .least = "16",
                                       .most = "2097152",
                                       .help = "So many first samples of a record or a recording are taken for noise."};
inline constexpr Setting kHitDefinition{
    .key = "hit_definition",
    .type = Setting::kDuration,
    .fallback = "400us",
    .least = "1us",
    .most = "100ms",
    .help = "A hit ends after this long below the threshold, and at least 8 samples."};
inline constexpr Setting kLockout{.key = "lockout",
                                  .type = Setting::kDuration,
                                  .fallback = "1ms",
                                  .least = "0s",
                                  .most = "1s",
                                  .help = "The channel is then deaf for this long."};
inline constexpr Setting kEventWindow{.key = "event_window",
                                      .type = Setting::kDuration,
                                      .derived = "1.2 x the largest distance of two sensors / speed, else 1ms",
                                      .least = "1us",
                                      .most = "100ms",
                                      .help = "Hits that start within this of the first are one event."};
inline constexpr Setting kRecordSamples{
    .key = "record_samples",
    .type = Setting::kInteger,
    .fallback = "8192",
    .least = "256",
    .most = "65536",
    .help = "The length of the record that is cut for an event. An eighth of it comes before the first hit."};
inline constexpr Setting kLowPass{
    .key = "low_pass", .derived = "none", .takes = kFrequency, .help = "Of the envelope alone."};
inline constexpr Setting kFilterRatio{
    .key = "filter_ratio",
    .type = Setting::kNumber,
    .fallback = "2",
    .least = "0",
    .most = "1000",
    .help = "A channel passes the filter if its envelope rises above its mean by this factor."};
inline constexpr Setting kFilterBlock{.key = "filter_block",
                                      .type = Setting::kInteger,
                                      .fallback = "64",
                                      .least = "1",
                                      .most = "4096",
                                      .help = "For that, the envelope is averaged over so many samples."};

// Location.

inline constexpr Setting kPick{.key = "pick",
                               .type = Setting::kChoice,
                               .fallback = "aic",
                               .choices = "aic, threshold",
                               .help = "How the arrival of a burst is timed."};
inline constexpr Setting kSpeed{.key = "speed",
                                .type = Setting::kNumber,
                                .least = "50",
                                .most = "20000",
                                .help = "Of the first wave to arrive, in m/s. Required with `sensors`."};
inline constexpr Setting kGeometry{.key = "geometry",
                                   .type = Setting::kChoice,
                                   .fallback = "plane",
                                   .choices = "plane, line, cylinder",
                                   .help = "Where sources lie. On a cylinder, x goes round the shell and y along it."};
inline constexpr Setting kRadius{.key = "radius", .takes = kLength, .help = "Of the cylinder."};
inline constexpr Setting kBox{
    .key = "box",
    .type = Setting::kList,
    .derived = "the sensors, and half their spacing around them",
    .takes = "[x from, x to, y from, y to] in metres; only x for a line, and only y for a cylinder",
    .help = "Where sources are looked for."};
inline constexpr Setting kGate{.key = "gate",
                               .derived = "the most of 5mm, 1% of the sensors' spacing, and a sample's travel",
                               .takes = kLength,
                               .help = "A position with a larger residual is not accepted."};
inline constexpr Setting kGridStep{.key = "grid_step",
                                   .derived = "5mm, or more to keep to a million nodes",
                                   .takes = kLength,
                                   .help = "Of the grid from which the search starts."};

// Clusters.

inline constexpr Setting kHop{.key = "hop",
                              .type = Setting::kDuration,
                              .fallback = "10s",
                              .least = "10ms",
                              .most = "1d",
                              .help = "How often clusters are formed, and alarms judged."};
inline constexpr Setting kWindow{
    .key = "window",
    .type = Setting::kDuration,
    .fallback = "2h",
    .least = "20ms",
    .most = "366d",
    .help = "Events are clustered for this long. Growth is its later half against its earlier."};
inline constexpr Setting kMaxEvents{.key = "max_events",
                                    .type = Setting::kInteger,
                                    .fallback = "8500",
                                    .least = "10",
                                    .most = "20000",
                                    .help = "Only the latest so many located events are clustered."};
inline constexpr Setting kMaxSpectra{.key = "max_spectra",
                                     .type = Setting::kInteger,
                                     .fallback = "1200",
                                     .least = "0",
                                     .most = "4000",
                                     .help = "Only the latest so many spectra of a cluster are compared."};
inline constexpr Setting kNeighbourRadius{
    .key = "neighbour_radius",
    .derived = "2 x the gate at a high sample rate, and at least a sample's travel",
    .takes = kLength,
    .help = "Events that are nearer are neighbours."};
inline constexpr Setting kNeighbours{.key = "neighbours",
                                     .type = Setting::kInteger,
                                     .fallback = "5",
                                     .least = "0",
                                     .most = "1000",
                                     .help = "An event with fewer joins no cluster."};
inline constexpr Setting kClusterDistance{.key = "cluster_distance",
                                          .derived = "2 x neighbour_radius",
                                          .takes = kLength,
                                          .help = "Clusters merge while their events are on average this near."};
inline constexpr Setting kSpectra{.key = "spectra",
                                  .type = Setting::kChoice,
                                  .fallback = "unit_power",
                                  .choices = "unit_power, peak_scaled",
                                  .help = "How spectra are scaled before they are compared."};
inline constexpr Setting kFamilyDistance{.key = "family_distance",
                                         .type = Setting::kNumber,
                                         .fallback = "0.5",
                                         .least = "0",
                                         .most = "2",
                                         .help = "Spectra that are this near are alike."};

// Alarms and output.

inline constexpr Setting kMinGrowth{.key = "min_growth",
                                    .type = Setting::kInteger,
                                    .fallback = "10",
                                    .least = "2",
                                    .most = "1000000000",
                                    .help = "`GROWING_CLUSTER` takes so many events in the later half of the window."};
inline constexpr Setting kGrowthFactor{
    .key = "growth_factor",
    .type = Setting::kNumber,
    .fallback = "2",
    .least = "0",
    .most = "1000",
    .help = "`GROWING_CLUSTER` also takes so many times the events of the earlier half."};
inline constexpr Setting kMinRate{.key = "min_rate",
                                  .type = Setting::kInteger,
                                  .fallback = "10",
                                  .least = "1",
                                  .most = "1000000000",
                                  .help = "`EVENT_RATE` takes more events in a minute than this."};
inline constexpr Setting kRateFactor{
    .key = "rate_factor",
    .type = Setting::kNumber,
    .fallback = "3",
    .least = "1",
    .most = "1000",
    .help = "`EVENT_RATE` also takes more than so many times the mean of the half hour before."};
inline constexpr Setting kBLimit{.key = "b_limit",
                                 .type = Setting::kNumber,
                                 .fallback = "0.7",
                                 .least = "0",
                                 .most = "10",
                                 .help = "`B_VALUE` is raised below it. 0 turns that off."};
inline constexpr Setting kBFloor{.key = "b_floor",
                                 .type = Setting::kNumber,
                                 .derived = "the median of the latest amplitudes",
                                 .least = "-100",
                                 .most = "300",
                                 .help = "The amplitude in dB from which no event is missed."};
inline constexpr Setting kBEvents{.key = "b_events",
                                  .type = Setting::kInteger,
                                  .fallback = "100",
                                  .least = "20",
                                  .most = "10000",
                                  .help = "The b-value takes at least so many events from there up."};
inline constexpr Setting kListHits{
    .key = "list_hits", .type = Setting::kFlag, .fallback = "false", .help = "Publish each hit with its features."};
inline constexpr Setting kListMembers{.key = "list_members",
                                      .type = Setting::kFlag,
                                      .fallback = "false",
                                      .help = "Publish the numbers of each cluster's events with it."};

inline Schema acoustic_schema() {
  return {&kRecords,        &kSensors,         &kExclude,      &kVoltsPerCount,   &kFullScale,
          &kInterval,       &kLateness,        &kJitter,       &kOffsetSamples,   &kHighPass,
          &kThreshold,      &kNoiseFactor,     &kNoiseSamples, &kHitDefinition,   &kLockout,
          &kEventWindow,    &kRecordSamples,   &kLowPass,      &kFilterRatio,     &kFilterBlock,
          &kPick,           &kSpeed,           &kGeometry,     &kRadius,          &kBox,
          &kGate,           &kGridStep,        &kHop,          &kWindow,          &kMaxEvents,
          &kMaxSpectra,     &kNeighbourRadius, &kNeighbours,   &kClusterDistance, &kSpectra,
          &kFamilyDistance, &kMinGrowth,       &kGrowthFactor, &kMinRate,         &kRateFactor,
          &kBLimit,         &kBFloor,          &kBEvents,      &kListHits,        &kListMembers};
}

}  // namespace millwatch::acoustic
