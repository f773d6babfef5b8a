#pragma once

#include "pipeline/sensors/baseline/states.hpp"
#include "pipeline/sensors/drift/drift_settings.hpp"
#include "pipeline/sensors/drift/evidence.hpp"

namespace millwatch::sensors::drift {

/// Measures, centred on their healthy values, with their standard errors.
struct Estimate {
  Table value;
  Table error;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(value, error);
  }
};

/// How far one state's measures wander in healthy windows.
struct Limits {
  /// Few rows make a measure less certain.
  Row thinness(const Row& rows) const { return (presence.usual / rows.max(1)).max(1); }
  /// Per tag: whether the state is ready, and counts in this window.
  Mask scores(const Evidence& window) const { return ready && window.rows >= presence.least(); }
  Estimate estimate(const Evidence& evidence) const;
  /// For measures with these standard errors.
  Table bounds(const Table& error, const DriftConfig& drift) const;

  Presence presence;
  /// Per tag: whether enough baseline windows were seen.
  Mask ready;
  Row usual_spread;
  /// Per measure and tag.
  Table variance;
  /// The multiple of the standard error that healthy windows stay within.
  Table quantile;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(presence, ready, usual_spread, variance, quantile);
  }
};

/// `held_out[state][pane]` is evidence that the model behind it was not fitted on.
/// Limits come from whole windows, not rows, since rows are far from independent.
std::vector<Limits> calibrate(const std::vector<std::vector<Evidence>>& held_out, int panes, double false_alarm_rate);

}  // namespace millwatch::sensors::drift
