#pragma once

#include "pipeline/sensors/baseline/baseline_rows.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors {

/// The baseline as micro-clusters, sorted into operating states. All of a stream's stages fit on it.
struct Training {
  Clusters clusters;
  /// Per micro-cluster; ascending.
  Indices pane_of;
  /// Per pane.
  std::vector<Mask> stale;
  /// The micro-clusters of each state, ascending. States go in order of first appearance.
  std::vector<Indices> states;

  Index panes() const { return std::ssize(stale); }
  Indices everything() const;
  /// How many rows of these micro-clusters each pane, or each window of `panes` panes, holds.
  Column rows_per_pane(const Indices& which) const;
  Column rows_per_window(const Indices& which, int panes) const;
  /// Appends panes that are all of one state, which may be the next new one.
  void extend(Index state, const std::vector<Pane>& panes);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(clusters, pane_of, stale, states);
  }
};

/// Pools the panes of a baseline.
class TrainingCollector {
 public:
  /// Throws InputError if the micro-clusters might outgrow the memory set aside for them.
  TrainingCollector(const BaselineRows& rows, const SensorConfig& config, Index tags);

  void add(const Pane& pane);
  /// Without states.
  Training take();

 private:
  Training training_;
};

}  // namespace millwatch::sensors
