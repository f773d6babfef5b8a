#include "pipeline/sensors/drift/drift_report.hpp"

#include <fmt/core.h>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/baseline/report.hpp"

namespace millwatch::sensors::drift {
namespace {

void add_patchy_tags(v1::Baseline& report, const DriftModel& model, const Scaling& scaling) {
  Mask judged = Mask::Constant(std::ssize(scaling.tags), false);
  for (Index s = 0; s < model.states(); ++s) judged = judged || model.limits[s].ready;
  if (!judged.any()) {
    throw InputError("the baseline has too many gaps to set any limit; use a longer one, or raise stale_after");
  }
  std::vector<std::string> patchy;
  for (const Index j : indices_of(!judged)) patchy.push_back(scaling.tags[j].name);
  if (patchy.empty()) return;
  report.add_warnings(
      fmt::format("{}: stale for too much of the baseline to set drift limits. Raise stale_after if that is by design.",
                  list_some(patchy)));
}

void add_creep(v1::Baseline& report, const DriftModel& model, const Scaling& scaling) {
  std::vector<std::string> creeping;
  for (const Index j : ranking(model.creep.abs())) {
    if (model.creep[j] == 0) break;
    const ScaledTag& tag = scaling.tags[j];
    creeping.push_back(fmt::format("{} {} by about {}", tag.name, model.creep[j] > 0 ? "rose" : "fell",
                                   rough_amount(std::abs(model.creep[j]) * tag.scale, tag.unit)));
  }
  if (creeping.empty()) return;
  report.add_warnings(fmt::format(
      "Already trending within the baseline: {}. That has been learned as healthy. Unless it is the season, "
      "learn from a time when it was steady.",
      list_some(creeping, 3)));
}

}  // namespace

void report_limits(v1::Baseline& report, const DriftModel& model, const Scaling& scaling, const DriftConfig& drift) {
  for (v1::LearnedTag& tag : *report.mutable_tags()) tag.clear_smallest_detectable_change();
  for (Index s = 0; s < model.states(); ++s) {
    const Limits& limits = model.limits[s];
    auto& state = *report.mutable_states(static_cast<int>(s));
    state.set_monitored(limits.ready.any());
    const Table bound = limits.bounds(limits.variance.sqrt(), drift);
    const Row change = (bound.row(kResidual) / model.factors.root()).min(bound.row(kLevel)) * model.factors.sd();
    for (const Index j : indices_of(limits.ready)) {
      auto& entry = *entry_for(scaling.tags[j], report).add_smallest_detectable_change();
      entry.set_state(state.name());
      entry.set_change(change[j] * scaling.tags[j].scale);
    }
  }
}

void add_to_report(v1::Baseline& report, const DriftModel& model, const Row& jump_limits, const Scaling& scaling,
                   const DriftConfig& drift) {
  add_patchy_tags(report, model, scaling);
  report_limits(report, model, scaling, drift);
  for (Index j = 0; j < jump_limits.size(); ++j) {
    entry_for(scaling.tags[j], report).set_jump_limit(jump_limits[j] * scaling.tags[j].scale);
  }
  add_creep(report, model, scaling);
}

}  // namespace millwatch::sensors::drift
