#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch::sensors::selection {

inline constexpr Setting kEvery{.key = "select.every",
                                .type = Setting::kDuration,
                                .derived = "never",
                                .least = "1s",
                                .most = "366d",
                                .help = "How often the daemon searches for the best tags, and proposes them."};
inline constexpr Setting kHealthy{.key = "select.healthy",
                                  .type = Setting::kPath,
                                  .derived = "baseline_file",
                                  .help = "The healthy file or folder that each subset is fitted on."};
inline constexpr Setting kFaulty{
    .key = "select.faulty", .type = Setting::kPaths, .help = "Files with a fault each, or folders of them."};
inline constexpr Setting kNormal{.key = "select.normal",
                                 .type = Setting::kPath,
                                 .derived = "the faulty files' healthy rows, else the last third of the healthy file",
                                 .help = "Another healthy file or folder, to count false alarms in."};
inline constexpr Setting kLabel{.key = "select.label",
                                .help = "The column of the faulty files that is 0 in healthy rows, and no tag."};
inline constexpr Setting kOnset{.key = "select.onset",
                                .type = Setting::kInteger,
                                .least = "1",
                                .most = "1000000000",
                                .help = "In place of a label: the row, from 1, at which each file's fault begins."};
inline constexpr Setting kPopulation{.key = "select.population",
                                     .type = Setting::kInteger,
                                     .fallback = "200",
                                     .least = "4",
                                     .most = "7500",
                                     .help = "The subsets in each generation."};
inline constexpr Setting kGenerations{.key = "select.generations",
                                      .type = Setting::kInteger,
                                      .fallback = "150",
                                      .least = "1",
                                      .most = "10000",
                                      .help = "How long the search goes on."};
inline constexpr Setting kSeed{.key = "select.seed",
                               .type = Setting::kInteger,
                               .fallback = "1",
                               .least = "0",
                               .most = "4294967295",
                               .help = "The same number gives the same search."};

inline Schema schema() {
  return {&kEvery, &kHealthy, &kFaulty, &kNormal, &kLabel, &kOnset, &kPopulation, &kGenerations, &kSeed};
}

}  // namespace millwatch::sensors::selection
