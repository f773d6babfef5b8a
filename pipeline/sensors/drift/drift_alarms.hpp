#pragma once

#include <map>

#include "pipeline/sensors/drift/drift_window.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// Turns scores into alarms, in the plant's own units. A finding clears after a window's worth of scored hops
/// under half its limit; a state that is absent neither raises nor clears.
class DriftAlarms {
 public:
  DriftAlarms(const StageContext& context, const DriftConfig& drift, const DriftModel& model)
      : context_(context), drift_(drift), model_(model) {}

  void judge(const Pane& newest, const Judged& window);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags_, flat_, new_state_quiet_);
  }

 private:
  struct Standing {
    std::string alarm;
    Suspect found;
    /// What the operators were last told, by size_of().
    double size = 0;
    int quiet = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(alarm, found, size, quiet);
    }
  };

  /// A measure over the newest panes.
  struct Jump {
    double value;
    int panes;
  };

  void judge_new_state(TimePoint time, const Judged& window);
  void judge_flat_tags(const Pane& newest, const Judged& window);
  void judge_tags(TimePoint time, const Judged& window);
  void raise_for(std::vector<Suspect> suspects, TimePoint time, const Judged& window);
  void follow(Standing& standing, Suspect suspect, TimePoint time, const Judged& window);
  Finding describe(Suspect& suspect, const Judged& window) const;
  double size_of(const Suspect& suspect) const;
  std::optional<Jump> find_jump(const Suspect& suspect, const Judged& window) const;
  std::optional<double> in_plant_units(const Suspect& suspect) const;
  void release_quiet(std::map<Index, Standing>& standing, const std::vector<ScaledTag>& tags, TimePoint time);

  const StageContext& context_;
  const DriftConfig& drift_;
  const DriftModel& model_;
  /// By index in the scaling's lists.
  std::map<Index, Standing> tags_;
  std::map<Index, Standing> flat_;
  int new_state_quiet_ = 0;
};

}  // namespace millwatch::sensors::drift
