#include "pipeline/sensors/monitor.hpp"

#include "pipeline/core/state.hpp"
#include "pipeline/sensors/baseline/report.hpp"
#include "pipeline/sensors/flat_watch.hpp"
#include "pipeline/sensors/stale_watch.hpp"
#include "pipeline/sensors/suppression_watch.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"monitor", 1};

class PaneCallback final : public PaneListener {
 public:
  explicit PaneCallback(std::function<void(const Pane&)> callback) : callback_(std::move(callback)) {}
  void on_pane(const Pane& pane) override { callback_(pane); }

 private:
  std::function<void(const Pane&)> callback_;
};

}  // namespace

Monitor::Monitor(const Settings& settings, const SensorConfig& config, Scaling scaling, const Services& services,
                 Results& results)
    : config_(config), scaling_(std::move(scaling)), observer_(services.observer), panes_(config, scaling_, services) {
  const StageContext context{settings, config, scaling_, services.kernels, results};
  for (const StageType& type : {suppression_watch(), stale_watch(), flat_watch()}) {
    stages_.emplace_back(type.name, type.make(context));
  }
  for (const StageType* type : chosen_stages(settings)) stages_.emplace_back(type->name, type->make(context));
}

v1::Baseline Monitor::fit(const BaselineRows& rows, std::int64_t end) {
  TrainingCollector collector(rows, config_, std::ssize(scaling_.tags));
  PaneCallback students([&](const Pane& pane) {
    collector.add(pane);
    for (const auto& [name, stage] : stages_) stage->study(pane);
  });
  panes_.advance_to(rows.first(), students);
  rows.replay([&](std::int64_t slot, std::span<const double> row) { panes_.add(slot, row, students); });
  panes_.advance_to(end, students);
  Training training = collector.take();
  FoundStates found = find_states(training, config_);
  training.states = std::move(found.states);

  v1::Baseline report = report_on(rows, end, scaling_, training, config_);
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
