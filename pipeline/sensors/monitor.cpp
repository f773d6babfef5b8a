#include "pipeline/sensors/monitor.hpp"

#include "pipeline/core/state.hpp"
#include "pipeline/sensors/baseline/states.hpp"
#include "pipeline/sensors/stale_watch.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"monitor", 1};

v1::Baseline describe(const Training& training, const Scaling& scaling) {
  v1::Baseline report;
  const double rows = training.clusters.count.sum();
  report.set_rows(static_cast<std::uint64_t>(rows));
  for (const Tag& tag : scaling.tags) report.add_watched_tags(tag.name);
  for (const Tag& tag : scaling.flat) report.add_flat_tags(tag.name);
  for (const std::string& name : scaling.empty) report.add_empty_tags(name);
  for (Index s = 0; s < std::ssize(training.states); ++s) {
    auto& state = *report.add_states();
    state.set_name(state_name(s));
    state.set_share(training.clusters.count(training.states[s]).sum() / rows);
  }
  return report;
}

}  // namespace

Monitor::Monitor(const Settings& settings, const SensorConfig& config, Scaling scaling, const Services& services,
                 Results& results)
    : config_(config), scaling_(std::move(scaling)), observer_(services.observer), panes_(config, scaling_, services) {
  const StageContext context{settings, config, scaling_, services.kernels, results};
  const StageType stale = stale_watch();
  stages_.emplace_back(stale.name, stale.make(context));
  for (const StageType* type : chosen_stages(settings)) stages_.emplace_back(type->name, type->make(context));
}

v1::Baseline Monitor::fit(const BaselineRows& rows, std::int64_t end) {
  TrainingCollector collector(rows, config_, std::ssize(scaling_.tags));
  rows.replay([&](std::int64_t slot, std::span<const double> row) { panes_.add(slot, row, collector); });
  panes_.advance_to(end, collector);
  Training training = collector.take();
  FoundStates found = find_states(training, config_);
  training.states = std::move(found.states);

  v1::Baseline report = describe(training, scaling_);
  set_time(*report.mutable_start(), config_.time_of(rows.first()));
  set_time(*report.mutable_end(), config_.time_of(end));
  if (const auto advised = 2 * kLeastBaselineWindows * config_.window(); rows.rows() < advised) {
    report.add_warnings(
        fmt::format("The baseline has {} of data; under {} ({} windows), false alarms are likelier. "
                    "Use a longer baseline or a shorter window.",
                    config_.span_of(rows.rows()), config_.span_of(advised), 2 * kLeastBaselineWindows));
  }
  if (found.fell_back) {
    report.add_warnings(
        "The baseline's operating states were each seen too briefly, so they are treated as one, "
        "which is less sensitive. Use a longer baseline or a shorter window.");
  }
  for (const auto& [name, stage] : stages_) stage->fit(training, rows, report);
  return report;
}

void Monitor::on_rows(const RowBlock& rows) {
  for (const auto& [name, stage] : stages_) {
    const InStage timed(observer_, name);
    stage->on_rows(rows);
  }
}

void Monitor::on_pane(const Pane& pane) {
  for (const auto& [name, stage] : stages_) {
    const InStage timed(observer_, name);
    stage->on_pane(pane);
  }
}

std::string Monitor::save() {
  std::map<std::string, std::string> stages;
  for (const auto& [name, stage] : stages_) stages.emplace(name, stage->save());
  return pack(kFormat, panes_.save(), stages);
}

void Monitor::restore(const std::string& state) {
  std::string panes;
  std::map<std::string, std::string> stages;
  unpack(kFormat, state, panes, stages);
  panes_.restore(panes);
  for (const auto& [name, stage] : stages_) stage->restore(stages[std::string(name)]);
}

}  // namespace millwatch::sensors
