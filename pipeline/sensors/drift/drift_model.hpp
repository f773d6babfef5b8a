#pragma once

#include "pipeline/core/crew.hpp"
#include "pipeline/sensors/drift/calibration.hpp"
#include "pipeline/sensors/drift/drift_settings.hpp"

namespace millwatch::sensors::drift {

/// What one pane shows, or several added up.
struct PaneEvidence {
  PaneEvidence& operator+=(const PaneEvidence& other);

  std::vector<Evidence> states;
  /// Per state: its rows, and the sum of their loads.
  Column state_rows;
  Column loads;
  double rows = 0;
  /// The values of tags that were not stale.
  double fresh = 0;
  /// Rows that are in no known state.
  double outside = 0;
  /// Per tag, summed over those rows: the distance from the nearest state in standard deviations, capped, and
  /// the difference in scaled units.
  Row away;
  Row offset;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(states, state_rows, loads, rows, fresh, outside, away, offset);
  }
};

struct ExaminedPane {
  Clusters clusters;
  Mask stale;
  /// The micro-clusters of each state.
  std::vector<Indices> members;
  PaneEvidence evidence;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(clusters, stale, members, evidence);
  }
};

/// All that the detector learns from the baseline. It never changes afterwards: refitting would absorb the drift.
struct DriftModel {
  DriftModel() = default;
  DriftModel(const Training& training, const SensorConfig& config, const DriftConfig& drift);

  /// Assigns each micro-cluster to its nearest state, or to none. It is in none only if it also is without the
  /// `excused` tags, which are known to be bad.
  ExaminedPane examine(const Pane& pane, const Mask& excused, std::int64_t hop, const Crew& crew) const;
  /// Each state's evidence, had these tags been stale too.
  std::vector<Evidence> without(const Mask& tags, const ExaminedPane& pane, std::int64_t hop, const Crew& crew) const;
  /// The share of a window's fresh values that can be scored.
  double coverage(const PaneEvidence& window) const;
  Index states() const { return std::ssize(limits); }

  FactorModel factors;
  /// Per state: the distance beyond which rows are outside it.
  Column gates;
  std::vector<Limits> limits;
  double usual_window_rows = 0;
  /// The share of a window that must be outside to make a new state.
  double novel_share = 0;
  /// Per tag: how far it crept over the baseline, scaled. 0 unless that is beyond chance.
  Row creep;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(factors, gates, limits, usual_window_rows, novel_share, creep);
  }
};

}  // namespace millwatch::sensors::drift
