#pragma once

#include "pipeline/sensors/drift/drift_window.hpp"
#include "pipeline/sensors/drift/jump_watch.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// Says what was found, in the plant's own units.
class DriftWording {
 public:
  DriftWording(const StageContext& context, const DriftConfig& drift, const DriftModel& model)
      : context_(context), drift_(drift), model_(model) {}

  /// For this tag alone. After a jump, the suspect's value becomes that since the jump.
  Finding describe(Suspect& suspect, const Judged& window) const;
  Finding describe(const LastingJump& jump) const;
  Finding describe_new_state(const Judged& window) const;

 private:
  /// A measure over the newest panes.
  struct Jump {
    double value;
    int panes;
  };

  std::optional<Jump> find_jump(const Suspect& suspect, const Judged& window) const;
  std::optional<double> in_plant_units(const Suspect& suspect) const;

  const StageContext& context_;
  const DriftConfig& drift_;
  const DriftModel& model_;
};

}  // namespace millwatch::sensors::drift
