#pragma once

#include <deque>
#include <map>

#include "pipeline/sensors/drift/drift_model.hpp"
#include "pipeline/sensors/drift/suspects.hpp"

namespace millwatch::sensors::drift {

/// One state's measures over the newest few panes.
struct Recent {
  Row rows;
  Estimate estimate;
};

/// A window that has been scored.
struct Judged {
  TimePoint end;
  /// Oldest first.
  std::vector<PaneEvidence> panes;
  PaneEvidence total;
  /// Per state.
  std::vector<StateTrack> tracks;
  /// The likeliest cause first.
  std::vector<Suspect> suspects;
  /// For each state that has a suspect: over the newest pane, the newest two, and so on.
  std::map<Index, std::vector<Recent>> recent;

  /// Of the window's rows, or of a usual window's if it has fewer.
  double share_of(double rows, const DriftModel& model) const {
    return rows / std::max(total.rows, model.usual_window_rows);
  }
};

/// The last few panes, and their scores.
///
/// A bad tag spoils the residuals of all that it helps to predict. So the worst suspect is set aside, as if it were
/// stale, and the other tags are scored again without it, until no more are found.
class DriftWindow {
 public:
  DriftWindow(const SensorConfig& config, const DriftConfig& drift, const DriftModel& model, const Crew& crew)
      : config_(config), drift_(drift), model_(model), crew_(crew) {}

  void slide(const Pane& pane);
  bool full() const { return std::ssize(panes_) == config_.panes; }
  PaneEvidence total() const;
  const ExaminedPane& newest() const { return panes_.back(); }
  /// Tags that are known to be bad.
  const Mask& excused() const { return excused_; }
  /// Takes the tag for stale in the panes so far.
  void forget(Index tag);
  /// After a change of the model.
  void examine_again();
  /// Once for each pane at most.
  Judged judge(TimePoint end);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(panes_, tracks_, excused_);
  }

 private:
  /// By the tags that were set aside.
  using Reexamined = std::map<Indices, std::vector<Evidence>>;

  void score(Judged& window, TimePoint end) const;
  void reexamine(Judged& window, const Mask& aside, std::deque<Reexamined>& earlier);

  const SensorConfig& config_;
  const DriftConfig& drift_;
  const DriftModel& model_;
  const Crew& crew_;
  std::deque<ExaminedPane> panes_;
  /// Per pane. A lasting fault asks for the same at each hop.
  std::deque<Reexamined> cache_;
  /// As of the last window.
  std::vector<StateTrack> tracks_;
  /// Its first suspects. Failed sensors must not add up to a new state, in which nothing else would be checked.
  Mask excused_;
};

}  // namespace millwatch::sensors::drift
