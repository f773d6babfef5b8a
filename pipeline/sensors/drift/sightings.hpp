#pragma once

#include <deque>
#include <map>

#include "pipeline/sensors/drift/drift_model.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// Keeps the latest panes that an engineer may want to accept: those with rows in no known state or in one that the
/// baseline saw too rarely, and those under an alarm, as a new state that lies near an old one passes for faults in
/// it. Memory: the panes of eight windows at most.
class Sightings {
 public:
  Sightings(const StageContext& context, const DriftModel& model) : context_(context), model_(model) {}

  void add(TimePoint end, const ExaminedPane& pane, bool under_alarm);
  std::optional<Proposal> propose(std::optional<Index> state) const;
  /// They are in the baseline now, or were placed by a model that is gone.
  void clear() { seen_.clear(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(seen_);
  }

 private:
  struct Sighting {
    TimePoint end;
    Clusters clusters;
    Mask stale;
    /// The micro-clusters that could not be judged, by state.
    std::map<Index, Indices> unjudged;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(end, clusters, stale, unjudged);
    }
  };

  std::vector<Pane> gather_around(const Row& centre) const;
  std::string differences(const std::vector<Pane>& panes) const;

  const StageContext& context_;
  const DriftModel& model_;
  /// Oldest first.
  std::deque<Sighting> seen_;
};

}  // namespace millwatch::sensors::drift
