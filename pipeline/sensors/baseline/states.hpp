#pragma once

#include "pipeline/sensors/baseline/training.hpp"

namespace millwatch::sensors {

/// How much of a window a state usually fills, and when there is enough of it to judge.
struct Presence {
  Presence() = default;
  explicit Presence(const Column& rows_per_window);

  /// A state counts in a window that holds this many of its rows.
  double least() const { return std::max(10.0, usual / 4); }
  /// It is ready, or well enough known to set limits, if it counts in this many baseline windows.
  static Index windows_needed(int panes) { return Index{3} * panes; }

  double usual = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(usual);
  }
};

struct FoundStates {
  std::vector<Indices> states;
  /// There were several, but too little of the baseline was in ready ones, so they are treated as one.
  bool fell_back = false;
};

/// Cuts the micro-clusters at valleys of their density, then joins groups that differ by no more than load does.
FoundStates find_states(const Training& training, const SensorConfig& config);

/// Per tag, weighted by rows.
Row median_of(const Clusters& clusters, const Indices& which);

}  // namespace millwatch::sensors
