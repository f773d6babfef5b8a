#pragma once

#include <deque>
#include <map>

#include "pipeline/sensors/drift/drift_model.hpp"
#include "pipeline/sensors/drift/suspects.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// A window that has been scored.
struct Judged {
  const Pane& newest;
  const std::deque<PaneEvidence>& panes;
  const PaneEvidence& total;
  const std::vector<StateTrack>& tracks;
  /// Of the window's rows, or of a usual window's if it has fewer.
  double share_of(double rows, const DriftModel& model) const {
    return rows / std::max(total.rows, model.usual_window_rows);
  }
};

/// Turns scores into alarms, in the plant's own units. A finding clears after a window's worth of scored hops
/// under half its limit; a state that is absent neither raises nor clears.
class DriftAlarms {
 public:
  DriftAlarms(const StageContext& context, const DriftConfig& drift, const DriftModel& model)
      : context_(context), drift_(drift), model_(model) {}

  void judge(const Judged& window);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags_, flat_, new_state_quiet_);
  }

 private:
  struct Standing {
    std::string alarm;
    Suspect found;
    int quiet = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(alarm, found, quiet);
    }
  };

  /// A measure over the newest panes.
  struct Jump {
    double value;
    int panes;
  };

  void judge_new_state(const Judged& window);
  void judge_flat_tags(const Judged& window);
  void judge_tags(const Judged& window);
  void raise_for(std::vector<Suspect> suspects, const Judged& window);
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
