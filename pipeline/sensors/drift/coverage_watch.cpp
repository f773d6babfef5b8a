#include "pipeline/sensors/drift/coverage_watch.hpp"

#include <fmt/core.h>

namespace millwatch::sensors::drift {
namespace {

const std::string kKey = "coverage";
constexpr double kLeastCoverage = 0.1;
constexpr std::int64_t kSlowWindows = 14;

std::string_view cause(const PaneEvidence& window, bool thin, const AlarmBoard& alarms) {
  if (window.fresh == 0) return "every measurement is missing or frozen";
  if (2 * window.outside > window.rows) {
    const bool by_fault = alarms.any_active(v1::Alarm::FAULT) && !alarms.any_active(v1::Alarm::NEW_STATE);
    return by_fault ? "the FAULT has taken the plant too far from normal" : "the plant is in no known operating state";
  }
  return thin ? "too few rows are coming" : "the plant is in a state that the baseline saw too rarely";
}

}  // namespace

void CoverageWatch::judge(const Pane& newest, const PaneEvidence& window, bool slow_to_clear) {
  const double coverage = model_.coverage(window);
  context_.results.events.trend(newest.end,
                                {"coverage", "", coverage, kLeastCoverage, static_cast<std::uint64_t>(window.rows)});
  if (newest.rows() == 0) return;
  const bool low = coverage < kLeastCoverage;
  low_hops_ = low ? low_hops_ + 1 : 0;
  good_hops_ = low ? 0 : good_hops_ + 1;

  AlarmBoard& alarms = context_.results.alarms;
  const SensorConfig& config = context_.config;
  if (slow_to_clear ? good_hops_ > kSlowWindows * config.panes : coverage > 0.5 || good_hops_ > config.panes) {
    alarms.clear(newest.end, kKey, "Drift is being checked again");
  }
  // The first rows after a gap or a suppression are too few to score, and no cause for alarm.
  const bool thin = 2 * window.rows < model_.usual_window_rows;
  if (!low || (thin && low_hops_ <= config.panes) || alarms.active(kKey)) return;
  alarms.raise(newest.end, kKey,
               {.kind = v1::Alarm::NOT_MONITORING,
                .message = fmt::format("Only {:.0f}% of the last {} could be checked for drift, as {}", 100 * coverage,
                                       config.span_of(config.window()), cause(window, thin, alarms)),
                .priority = v1::Alarm::MEDIUM});
}

}  // namespace millwatch::sensors::drift
