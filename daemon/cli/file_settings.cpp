#include "daemon/cli/file_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "daemon/config/daemon_settings.hpp"
#include "pipeline/acoustic/acoustic_config.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/images/image_settings.hpp"
#include "pipeline/meters/meter_settings.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::cli {
namespace {

using namespace std::chrono_literals;
using namespace sensors;

constexpr std::array<Duration, 26> kRound{1s,    2s,    5s,    10s,   15s, 20s, 30s, 40s, 1min, 2min, 4min, 5min, 10min,
                                          15min, 20min, 30min, 40min, 1h,  2h,  4h,  8h,  12h,  24h,  48h,  96h,  168h};
/// Fewer rows than this make a dull detector.
constexpr std::int64_t kGoodWindowRows = 40;
constexpr std::int64_t kLeastWindowRows = 12;
/// Whole weeks.
constexpr Duration kYear = std::chrono::days{364};
/// Learning a year of more than this takes time and memory that the user should ask for.
constexpr std::int64_t kMostYearValues = 10'000'000;
const std::string kChosen = "as chosen from the file";

/// Clocks jitter, so a step near a round one is taken to be that.
Duration round_interval(Duration step) {
  for (const Duration round : kRound) {
    if (std::chrono::abs(step - round) <= round / 50) return round;
  }
  const Duration grain = step >= 20s ? Duration{1s} : step >= 20ms ? Duration{1ms} : Duration{100us};
  return std::clamp<Duration>((step + grain / 2) / grain * grain, 100us, 168h);
}

/// A day, which holds each daily cycle once, if the baseline has about 8 of them. In rows, and a multiple of 4.
std::int64_t choose_window(std::int64_t baseline_rows, Duration interval) {
  const std::int64_t most = std::min<std::int64_t>(baseline_rows / (2 * kLeastBaselineWindows), 24h / interval);
  std::int64_t rows = most / 4 * 4;
  for (const Duration round : kRound) {
    if (round % (4 * interval) == 0s && round / interval <= most && round / interval > most / 2)
      rows = round / interval;
  }
  const std::int64_t least =
      std::clamp(baseline_rows / kLeastBaselineWindows / 4 * 4, kLeastWindowRows, kGoodWindowRows);
  return std::max(rows, least);
}

std::string describe_camera(const Settings& settings) {
  const images::ImageConfig config(settings);
  const images::Recipe& recipe = config.recipe;
  std::string text = "method " + settings.text(images::kMethod);
  if (recipe.method == images::Method::kClassic) text += fmt::format(", threshold {:.4g}", recipe.threshold);
  if (recipe.blank_range > 0) text += fmt::format(", blank_range {}", recipe.blank_range);
  text += settings.has(images::kPixelSize) ? fmt::format(", pixel_size {}{}", config.scale.pixel, config.scale.unit)
                                           : ", no pixel_size";
  return fmt::format("{}, interval {}, window {}, hop {}, baseline {}", text, format_duration(config.interval),
                     format_duration(config.window()), format_duration(config.hop),
                     settings.has(kBaselineFile) ? settings.text(kBaselineFile)
                                                 : format_duration(config.span_of(config.baseline_panes)));
}

std::string describe_acoustic(const Settings& settings) {
  const acoustic::AcousticConfig config(settings);
  const acoustic::Layout& layout = config.layout;
  const std::string text =
      fmt::format("{}, threshold {}, hop {}, window {}", config.records ? "records" : "continuous",
                  settings.has(acoustic::kThreshold) ? printable(settings.text(acoustic::kThreshold))
                                                     : "from the instrument or the noise",
                  format_duration(config.hop), format_duration(config.window));
  if (layout.sensors.empty()) return text + ", no sensors";
  const acoustic::Search& search = layout.search;
  const acoustic::Radii radii = config.radii(INFINITY);
  const auto millimetres = [](double metres) { return rough_amount(1000 * metres, "mm"); };
  return fmt::format(
      "{}, {} on a {}, speed {} m/s, box x {:.3f} to {:.3f} m{}, gate {}, neighbour_radius {}, cluster_distance {}",
      text, count_of(layout.sensors.size(), "sensor"), settings.text(acoustic::kGeometry), layout.speed, search.low.x,
      search.high.x,
      layout.geometry == acoustic::Geometry::kLine
          ? ""
          : fmt::format(" and y {:.3f} to {:.3f} m", search.low.y, search.high.y),
      millimetres(search.gate), millimetres(radii.neighbour), millimetres(radii.cluster));
}

std::string describe_meters(const Settings& settings) {
  const auto or_none = [&](const Setting& setting) {
    return settings.has(setting) ? printable(settings.text(setting), 200) : "none";
  };
  return fmt::format(
      "zone {}{}, temperature {}, holidays {}, zero_is_missing {}", settings.text(kZone),
      settings.has(kFileZone) ? ", file_zone " + settings.text(kFileZone) : "", or_none(meters::kTemperature),
      settings.has(meters::kHolidays) ? fmt::format("{} ({})", or_none(meters::kHolidays),
                                                    count_of(settings.measured(meters::kHolidays).size(), "day"))
                                      : "none",
      settings.flag(meters::kZeroIsMissing));
}

}  // namespace

void fit_settings_to(const files::TableSurvey& table, Settings& settings) {
  const auto choose = [&](const Setting& setting, Duration value) {
    if (!settings.has(setting)) settings.set(setting, {format_duration(value)}, kChosen);
  };
  if (table.timed && table.step > 0s) choose(kInterval, round_interval(table.step));
  const Duration interval = settings.duration(kInterval);
  // Gaps and stray times stretch the span, but add no rows.
  const std::int64_t rows = std::min<std::int64_t>((table.last - table.first) / interval + 1, table.rows);
  const bool all_baseline = settings.has(kBaselineFile);

  if (!settings.has(kHop)) choose(kWindow, choose_window(all_baseline ? rows : rows / 3, interval) * interval);
  if (all_baseline) return;
  const Duration window_span = SensorConfig(settings).window() * interval;
  const std::int64_t year_values = kYear / interval * std::ssize(table.tags);
  if (rows * interval >= kYear * 3 / 2 && year_values <= kMostYearValues &&
      2 * kLeastBaselineWindows * window_span <= kYear) {
    return choose(kBaseline, kYear / interval * interval);
  }
  // About a third: a longer baseline sets better limits, but is likelier to hold the very fault.
  const std::int64_t window = SensorConfig(settings).window();
  const std::int64_t windows =
      std::max(std::min<std::int64_t>(rows / window / 2, 2 * kLeastBaselineWindows), rows / window / 3);
  choose(kBaseline, std::clamp<std::int64_t>(windows, kLeastBaselineWindows, 28) * window * interval);
}

void fit_settings_to_frames(std::uint64_t frames, Settings& settings) {
  const bool all_baseline = settings.has(kBaselineFile);
  const auto baseline = static_cast<std::int64_t>(all_baseline ? frames : frames / 3);
  const Duration interval = settings.duration(images::kInterval);
  if (!settings.has(images::kWindow) && !settings.has(images::kHop)) {
    // Eight windows of five hops, if there are the frames for that.
    int hop = 1;
    for (const int round : {2, 3, 4, 6, 12, 24, 36, 60}) hop = 40 * round <= baseline ? round : hop;
    settings.set(images::kHop, {format_duration(hop * interval)}, kChosen);
  }
  if (all_baseline || settings.has(images::kBaseline)) return;
  const Duration window = images::ImageConfig(settings).window();
  const auto windows =
      static_cast<std::int64_t>(static_cast<double>(baseline) * to_seconds(interval) / to_seconds(window));
  if (windows >= 4 && windows < 12) settings.set(images::kBaseline, {format_duration(windows * window)}, kChosen);
}

void check_tag_names(const files::TableSurvey& table, const Settings& settings) {
  for (const Setting* list : {&kTags, &kExclude}) {
    for (const std::string& name : settings.list(*list)) {
      if (std::ranges::count(table.tags, name) > 0) continue;
      throw settings.error(*list, fmt::format("{} lists '{}', which is not in the file; the nearest is '{}'{}",
                                              list->key, printable(name), nearest(name, table.tags),
                                              name.find(',') == std::string::npos ? "" : "; write a list as [A, B]"));
    }
  }
  if (const auto problems = TagRules(settings).unmatched(table.tags); !problems.empty()) {
    throw InputError(problems[0] + ". A column that has only words, such as ON and OFF, is no tag");
  }
}

std::string describe_settings(const StreamConfig& stream) {
  const Settings& settings = stream.settings;
  if (stream.is_camera()) return describe_camera(settings);
  if (stream.is_acoustic()) return describe_acoustic(settings);
  if (stream.is_meters()) return describe_meters(settings);
  const SensorConfig config(settings);
  return fmt::format("interval {}, window {}, hop {}, baseline {}", config.span_of(1), config.span_of(config.window()),
                     config.span_of(config.hop),
                     settings.has(kBaselineFile) ? settings.text(kBaselineFile) : config.span_of(config.baseline));
}

}  // namespace millwatch::cli
