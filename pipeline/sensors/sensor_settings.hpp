#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "pipeline/core/settings.hpp"
#include "pipeline/sensors/tag_rules.hpp"

namespace millwatch::sensors {

inline constexpr Setting kInterval{.key = "interval",
                                   .type = Setting::kDuration,
                                   .fallback = "1m",
                                   .least = "0.1ms",
                                   .most = "7d",
                                   .help = "The spacing of rows. Each value goes to the nearest row."};
inline constexpr Setting kWindow{.key = "window",
                                 .type = Setting::kDuration,
                                 .derived = "4 x hop if that is set, else 1d",
                                 .least = "1ms",
                                 .most = "366d",
                                 .help = "How much data is judged at a time: 1 to 64 hops, and at least 10 rows."};
inline constexpr Setting kHop{.key = "hop",
                              .type = Setting::kDuration,
                              .derived = "window / 4",
                              .least = "0.1ms",
                              .most = "366d",
                              .help = "How often the window is judged: a whole number of rows."};
inline constexpr Setting kBaseline{.key = "baseline",
                                   .type = Setting::kDuration,
                                   .derived = "14 x window",
                                   .least = "1ms",
                                   .most = "3660d",
                                   .help = "Learn from this much of the first data: 4 windows at least, better 8."};
inline constexpr Setting kBaselineLimit{.key = "baseline_limit",
                                        .type = Setting::kBytes,
                                        .fallback = "16GiB",
                                        .least = "1KiB",
                                        .most = "4096GiB",
                                        .help = "The disk space that baseline rows may take, at 8 bytes a value."};
inline constexpr Setting kTags{.key = "tags",
                               .type = Setting::kList,
                               .derived = "all",
                               .help = "The tags to watch, and the column order of messages without names."};
inline constexpr Setting kExclude{.key = "exclude", .type = Setting::kList, .help = "Tags to leave out."};
inline constexpr Setting kRoles{
    .key = "roles",
    .type = Setting::kByName,
    .derived = "guessed from the baseline",
    .takes = "a role for each tag, as in {pump: discrete}",
    .help = "`measurement`, `flat`, `counter`, `discrete` or `output`. Only measurements are checked for drift."};
inline constexpr Setting kBadValues{
    .key = "bad_values",
    .type = Setting::kByName,
    .takes = "numbers for all tags, as in [-9999, 888.8], or for each, as in {T5: [85]}",
    .help = "Placeholders that count as missing."};
inline constexpr Setting kValidRange{.key = "valid_range",
                                     .type = Setting::kByName,
                                     .takes = "the lowest and highest value of each tag, as in {T1: [-40, 200]}",
                                     .help = "Values outside it count as missing. `inf` and `-inf` leave an end open."};
inline constexpr Setting kBaselineExclude{
    .key = "baseline_exclude",
    .type = Setting::kPeriods,
    .takes = "a list of periods, as in [2025-03-01 to 2025-03-04, 2025-04-02 08:00 to 2025-04-02 14:00]",
    .help = "Times not to learn from, in `zone`. A date without a clock means all of that day."};
inline constexpr Setting kSuppressWhen{
    .key = "suppress_when",
    .type = Setting::kList,
    .takes = "a condition or a list of them, as in [flow < 5, cleaning == 1]",
    .help = "While any holds, rows are neither learned from nor judged. Takes `<`, `<=`, `>`, `>=`, `==` and `!=`."};
inline constexpr Setting kSettlingTime{.key = "settling_time",
                                       .type = Setting::kDuration,
                                       .fallback = "0s",
                                       .least = "0s",
                                       .most = "366d",
                                       .help = "How long rows stay suppressed after `suppress_when` last held."};
inline constexpr Setting kStages{.key = "stages",
                                 .type = Setting::kList,
                                 .fallback = "drift, faults",
                                 .help = "The analyses to run: `drift`, `faults` and `map`."};
inline constexpr Setting kMicroClusters{.key = "micro_clusters",
                                        .type = Setting::kInteger,
                                        .fallback = "64",
                                        .least = "64",
                                        .most = "15000",
                                        .help = "The BIRCH nodes that summarise each hop of rows."};
inline constexpr Setting kInputHistory{
    .key = "input_history",
    .type = Setting::kBytes,
    .fallback = "24MiB",
    .least = "0B",
    .most = "1GiB",
    .help = "The most that the console keeps of the tags' values, thinned with age."};
inline constexpr Setting kLateness{.key = "lateness",
                                   .type = Setting::kDuration,
                                   .derived = "2 x interval",
                                   .least = "0s",
                                   .most = "366d",
                                   .help = "How far behind the newest data a value may come: up to 10000 rows."};
inline constexpr Setting kStaleAfter{.key = "stale_after",
                                     .type = Setting::kDuration,
                                     .derived = "5 rows or hop / 100; more for tags that the baseline shows to be slow",
                                     .least = "0s",
                                     .most = "366d",
                                     .help = "How long a tag's last good value stands in for a missing one."};
inline constexpr Setting kStaleAlarmAfter{
    .key = "stale_alarm_after",
    .type = Setting::kDuration,
    .derived = "stale_after if that is set, else hop",
    .least = "0s",
    .most = "366d",
    .help = "Raise `STALE_TAG` once a stale tag has had no good value for longer than this."};

/// Limits are unreliable with a baseline of fewer windows, and doubtful with fewer than twice as many.
inline constexpr int kLeastBaselineWindows = 4;

/// A sensor stream's settings, with the defaults worked out and lengths of time in rows.
struct SensorConfig {
  /// Throws InputError if the settings do not fit together.
  explicit SensorConfig(const Settings& settings);

  /// Whether `tags` and `exclude` let it in.
  bool watches(const std::string& tag) const {
    return !exclude.contains(tag) && (listed.empty() || listed.contains(tag));
  }
  std::int64_t window() const { return hop * panes; }
  /// Of a row, by its number on the grid.
  TimePoint time_of(std::int64_t slot) const { return TimePoint{slot * interval}; }
  std::string span_of(std::int64_t rows) const { return format_duration(rows * interval); }

  Duration interval;
  std::int64_t hop = 0;
  /// Per window.
  int panes = 0;
  std::int64_t baseline = 0;
  std::int64_t lateness = 0;
  std::int64_t stale_after = 0;
  /// Whether slow tags may hold their values for longer than `stale_after`.
  bool learn_rates;
  std::int64_t stale_alarm_after = 0;
  std::uint64_t baseline_bytes;
  int micro_clusters;
  std::vector<std::string> tags;
  std::set<std::string> listed;
  std::set<std::string> exclude;
  TagRules rules;
  std::int64_t settling = 0;
};

}  // namespace millwatch::sensors
