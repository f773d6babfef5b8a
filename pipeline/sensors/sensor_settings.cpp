#include "pipeline/sensors/sensor_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/birch.hpp"

namespace millwatch::sensors {
namespace {

constexpr int kUsualPanes = 4;
constexpr int kMostPanes = 64;
constexpr std::int64_t kLeastWindowRows = 10;
constexpr std::int64_t kMostWindowRows = 1'000'000'000;
constexpr std::int64_t kMostOpenRows = 10000;

/// The setting in units of `unit`, which must divide it.
std::int64_t whole(const Settings& settings, const Setting& setting, Duration unit, std::string_view unit_name) {
  const Duration value = settings.duration(setting);
  if (value % unit == Duration{0}) return value / unit;
  const Duration fitting = std::max<std::int64_t>(1, (value + unit / 2) / unit) * unit;
  throw settings.error(setting,
                       fmt::format("{} is {}, which is not a multiple of the {} ({}); {} would be", setting.key,
                                   settings.text(setting), unit_name, format_duration(unit), format_duration(fitting)));
}

void choose_window(SensorConfig& config, const Settings& settings) {
  if (settings.has(kHop)) {
    config.hop = whole(settings, kHop, config.interval, "interval");
    const auto panes =
        settings.has(kWindow) ? whole(settings, kWindow, config.hop * config.interval, "hop") : kUsualPanes;
    if (panes > kMostPanes) {
      throw settings.error(kHop, fmt::format("the window is {} hops long; use at most {}", panes, kMostPanes));
    }
    config.panes = static_cast<int>(panes);
  } else if (settings.has(kWindow)) {
    const std::int64_t rows = whole(settings, kWindow, config.interval, "interval");
    for (const int panes : {kUsualPanes, 5, 3, 6, 7, 2, 1}) {
      if (config.panes == 0 && rows % panes == 0) config.panes = panes;
    }
    config.hop = rows / config.panes;
  } else {
    config.panes = kUsualPanes;
    config.hop = std::max(kLeastWindowRows, std::chrono::days{1} / config.interval / kUsualPanes);
  }
  if (config.window() < kLeastWindowRows || config.window() > kMostWindowRows) {
    throw settings.error(
        settings.has(kWindow) ? kWindow : kHop,
        fmt::format("a window of {} holds {} rows of {}; it takes at least {} rows ({}), and at most {}",
                    config.span_of(config.window()), config.window(), config.span_of(1), kLeastWindowRows,
                    config.span_of(kLeastWindowRows), kMostWindowRows));
  }
}

void check_tag_lists(const SensorConfig& config, const Settings& settings) {
  if (config.tags.size() > kMaxTags) {
    throw settings.error(kTags,
                         fmt::format("tags lists {} names; a stream takes up to {}", config.tags.size(), kMaxTags));
  }
  std::set<std::string> seen;
  for (const std::string& tag : config.tags) {
    if (!seen.insert(tag).second) throw settings.error(kTags, fmt::format("tags lists '{}' twice", printable(tag)));
  }
}

}  // namespace

SensorConfig::SensorConfig(const Settings& settings)
    : interval(settings.duration(kInterval)),
      learn_rates(!settings.has(kStaleAfter)),
      baseline_bytes(settings.integer(kBaselineLimit)),
      micro_clusters(static_cast<int>(settings.integer(kMicroClusters))),
      tags(settings.list(kTags)),
      listed(tags.begin(), tags.end()),
      rules(settings) {
  const auto rows_or = [&](const Setting& setting, std::int64_t fallback) {
    return settings.has(setting) ? (settings.duration(setting) + interval - Duration{1}) / interval : fallback;
  };
  for (const std::string& tag : settings.list(kExclude)) exclude.insert(tag);
  choose_window(*this, settings);
  check_tag_lists(*this, settings);

  baseline = rows_or(kBaseline, 14 * window());
  if (baseline < kLeastBaselineWindows * window()) {
    throw settings.error(
        kBaseline, fmt::format("a baseline of {} is too short: it needs {} windows ({}), and {} is better; "
                               "lengthen baseline or shorten window",
                               span_of(baseline), kLeastBaselineWindows, span_of(kLeastBaselineWindows * window()),
                               span_of(2 * kLeastBaselineWindows * window())));
  }
  lateness = rows_or(kLateness, 2);
  if (lateness > kMostOpenRows) {
    throw settings.error(kLateness, fmt::format("lateness keeps {} rows open; use at most {} ({} rows)", lateness,
                                                span_of(kMostOpenRows), kMostOpenRows));
  }
  stale_after = rows_or(kStaleAfter, std::max<std::int64_t>(5, hop / 100));
  stale_alarm_after = rows_or(kStaleAlarmAfter, learn_rates ? hop : stale_after);
  settling = rows_or(kSettlingTime, 0);
  if (settling > 0 && rules.conditions().empty()) {
    throw settings.error(kSettlingTime, "settling_time follows a suppression, so it needs suppress_when");
  }
}

}  // namespace millwatch::sensors
