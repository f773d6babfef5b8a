#pragma once

#include <deque>

#include "pipeline/sensors/drift/drift_model.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// Keeps the latest micro-clusters that could not be judged, as they were in no known state or in one that the
/// baseline saw too rarely. An engineer may accept them. Memory: the panes of eight windows at most.
class Sightings {
 public:
  Sightings(const StageContext& context, const DriftModel& model) : context_(context), model_(model) {}

  void add(TimePoint end, const ExaminedPane& pane);
  /// `alarmed` are the tags that are in a drift alarm.
  std::optional<Proposal> propose(std::optional<Index> state, const std::vector<std::string>& alarmed) const;
  /// They are in the baseline now, or were placed by a model that is gone.
  void clear() { seen_.clear(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(seen_);
  }

 private:
  struct Sighting {
    TimePoint end;
    Index state = 0;
    Clusters clusters;
    Mask stale;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(end, state, clusters, stale);
    }
  };

  std::vector<Pane> near(const Row& centre, const std::vector<Pane>& panes) const;
  std::string differences(const std::vector<Pane>& panes) const;

  const StageContext& context_;
  const DriftModel& model_;
  /// Oldest first.
  std::deque<Sighting> seen_;
};

}  // namespace millwatch::sensors::drift
