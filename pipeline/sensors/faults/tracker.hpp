#pragma once

#include <map>

#include "pipeline/sensors/faults/fault_model.hpp"
#include "pipeline/sensors/faults/gauge.hpp"
#include "pipeline/sensors/faults/held_score.hpp"

namespace millwatch::sensors::faults {

struct Scored {
  /// The nearest.
  Index state = 0;
  /// That state's, or the ramps'.
  Index model = 0;
  /// The row's own score, and the trend's value.
  double own = 0;
  double score = 0;
  /// What the last few rows' own scores have reached, which a spike does not raise; and the lesser of that and `score`.
  double held = 0;
  double lasting = 0;
  /// Whether it may have been judged as a part of a ramp.
  bool on_ramp = false;
};

/// Follows the plant from row to row: which model a row is held against, and the smoothing of its score.
class Tracker {
 public:
  /// A score lasts if it holds for `rows`.
  Tracker(const FaultModel& model, std::size_t rows) : model_(model), held_(rows) {}

  /// Of the row that the gauge is turned to. A ramp may take `ramp` rows.
  Scored next(Gauge& gauge, std::int64_t ramp);
  /// The gauge has other models.
  void forget_ways() {
    ways_.clear();
    fences_.clear();
  }
  /// The scores so far no longer count.
  void start_again() {
    smoothed_.reset();
    held_.forget();
  }
  /// The rows so far of a ramp that has led into another state, or 0.
  std::int64_t crossing() const { return crossed_ ? away_ : 0; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(smoothed_, held_, state_, away_, crossed_);
  }

 private:
  const Matrix& ways_from(const Gauge& gauge, Index state);
  /// How far a row without gaps lies from one state toward another, in the first one's metric.
  double gone_toward(const Gauge& gauge, Index state, Index other);
  /// Of a row without gaps, from how far it lies toward the last row's state alone.
  double least_score(const Gauge& gauge, Index state);
  bool heads_for_another_state(Gauge& gauge, Index state);

  const FaultModel& model_;
  /// By state: a row for each other state, whose product with z is the way gone toward it, in standard deviations.
  std::map<Index, Matrix> ways_;
  /// From one state to another: the first one's centre, and that way in the rows' own units.
  std::map<std::pair<Index, Index>, Samples> fences_;

  std::optional<double> smoothed_;
  HeldScore held_;
  Index state_ = -1;
  /// The rows running that have been far from any state, and whether the nearest state has changed among them.
  std::int64_t away_ = 0;
  bool crossed_ = false;
};

}  // namespace millwatch::sensors::faults
