#pragma once

#include "pipeline/sensors/drift/state_track.hpp"

namespace millwatch::sensors::drift {

/// A tag that is over a bound, and where it was found.
struct Suspect {
  Index tag = 0;
  Index state = 0;
  Measure measure = kResidual;
  /// Without what the tags before it explain.
  double value = 0;
  double score = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tag, state, measure, value, score);
  }
};

/// Among the tags that are not `known`. Each once, the likeliest cause first: residual findings, then level, then
/// spread. Each one named is peeled from the residuals of the rest.
std::vector<Suspect> find_suspects(const std::vector<StateTrack>& tracks, const FactorModel& model, const Mask& known);

}  // namespace millwatch::sensors::drift
