#include "pipeline/sensors/baseline/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors {
namespace {

/// A month short of a year still has every season in it.
constexpr Duration kSeasons = std::chrono::days{330};
constexpr Duration kLeastOfSeasons = std::chrono::days{60};

void list_tags(v1::Baseline& report, const Scaling& scaling) {
  for (const auto* list : {&scaling.tags, &scaling.flat, &scaling.unwatched}) {
    for (const ScaledTag& tag : *list) {
      v1::LearnedTag& entry = *report.add_tags();
      entry.set_name(tag.name);
      entry.set_unit(tag.unit);
      entry.set_role(tag.role);
      entry.set_role_guessed(tag.role_guessed);
      entry.mutable_sentinels()->Assign(tag.sentinels.begin(), tag.sentinels.end());
    }
  }
  std::sort(report.mutable_tags()->pointer_begin(), report.mutable_tags()->pointer_end(),
            [](const v1::LearnedTag* a, const v1::LearnedTag* b) { return a->name() < b->name(); });
}

void judge_length(v1::Baseline& report, std::int64_t rows, std::int64_t span, const SensorConfig& config) {
  const std::int64_t advised = 2 * kLeastBaselineWindows * config.window();
  const std::string advice = "Learn from a healthy year out of the historian";
  report.set_provisional(true);
  if (rows < advised) {
    report.set_verdict(fmt::format(
        "Provisional: too short. It has {} of data, and under {} ({} windows) false alarms "
        "are likelier. {}, or shorten the window.",
        config.span_of(rows / config.hop * config.hop), config.span_of(advised), 2 * kLeastBaselineWindows, advice));
  } else if (span * config.interval < kSeasons || rows * config.interval < kLeastOfSeasons) {
    const std::int64_t length = span * config.interval < kSeasons ? span : rows;
    report.set_verdict(
        fmt::format("Provisional: {} is too short to have seen every season, so the plant may outgrow it. {}.",
                    config.span_of(length / config.hop * config.hop), advice));
  } else {
    report.set_provisional(false);
    report.set_verdict("Long enough: it spans the seasons of a year.");
  }
}

/// A stopped plant leaves its flows, speeds and currents at the bottom of their ranges.
void judge_standby(v1::Baseline& report, const Scaling& scaling) {
  std::vector<const ScaledTag*> idle;
  std::size_t varying = 0;
  for (const auto* list : {&scaling.tags, &scaling.flat}) {
    for (const ScaledTag& tag : *list) {
      if (tag.range == 0 || (list == &scaling.flat && tag.median != 0)) continue;
      ++varying;
      if (tag.share_near_low > 0.5) idle.push_back(&tag);
    }
  }
  if (idle.empty() || 4 * idle.size() <= varying) return;
  std::vector<std::string> names(idle.size());
  std::ranges::transform(idle, names.begin(), &Tag::name);
  std::ranges::stable_sort(idle, {}, &ScaledTag::share_near_low);
  const ScaledTag& typical = *idle[idle.size() / 2];
  report.add_warnings(fmt::format(
      "Mostly standby: for {:.0f}% of the baseline, {} stood at the bottom of {} range. The running plant is then "
      "less well known. Leave standby out with suppress_when, such as '{} < {}', and learn for longer.",
      100 * typical.share_near_low, list_some(names, 3), names.size() == 1 ? "its" : "their", typical.name,
      rough_amount(typical.low + 0.4 * typical.scale)));
}

void judge_stillness(v1::Baseline& report, const Scaling& scaling, const SensorConfig& config) {
  std::vector<std::string> still;
  for (const ScaledTag& tag : scaling.tags) {
    if (tag.longest_run <= 2 * config.window()) continue;
    still.push_back(fmt::format("{} for {}", tag.name, config.span_of(tag.longest_run / config.hop * config.hop)));
  }
  if (still.empty()) return;
  report.add_warnings(fmt::format(
      "Stood still in the baseline: {}. That has been learned as healthy. If it was frozen, use baseline_exclude.",
      list_some(still, 3)));
}

}  // namespace

v1::Baseline report_on(const BaselineRows& rows, std::int64_t end, const Scaling& scaling, const Training& training,
                       const SensorConfig& config) {
  v1::Baseline report;
  set_time(*report.mutable_start(), config.time_of(rows.first()));
  set_time(*report.mutable_end(), config.time_of(end));
  report.set_rows_left_out(rows.left_out());
  list_tags(report, scaling);
  for (std::size_t s = 1; s <= training.states.size(); ++s) report.add_states()->set_name(fmt::format("state-{}", s));
  count_rows(report, training);
  judge_length(report, rows.rows(), end - rows.first(), config);
  judge_standby(report, scaling);
  judge_stillness(report, scaling, config);
  return report;
}

void count_rows(v1::Baseline& report, const Training& training) {
  const double rows = training.clusters.count.sum();
  report.set_rows(static_cast<std::uint64_t>(rows));
  for (int s = 0; s < report.states_size(); ++s) {
    report.mutable_states(s)->set_share(training.clusters.count(training.states[s]).sum() / rows);
  }
}

v1::LearnedTag& entry_for(const Tag& tag, v1::Baseline& report) {
  return *std::partition_point(report.mutable_tags()->begin(), report.mutable_tags()->end(),
                               [&](const v1::LearnedTag& entry) { return entry.name() < tag.name; });
}

}  // namespace millwatch::sensors
