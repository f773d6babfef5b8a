#pragma once

#include "pipeline/alarms/alarm_board.hpp"
#include "pipeline/sensors/faults/tracker.hpp"

namespace millwatch::sensors::faults {

/// A fault is in one tag if mending that leaves this share of it, at most.
inline constexpr double kLoneRest = 0.25;

/// Reconstruction-based contributions (Alcala and Qin): how far a row's score would fall if one tag alone took the
/// value that the others make likeliest.
struct Blame {
  Blame(const Ellipsoid& model, std::span<const float> row, const Indices& missing, const Completion& completion);
  /// Of the row that the gauge is turned to, against the model that one tag's repair would bring it nearest to.
  /// The nearest as it stands is just the one in which that tag varies most.
  static Blame of_row(Gauge& gauge, const Scored& scored, const FaultModel& models);

  /// The few that count, worst first. If one tag is `enough` to explain the row, the others count only if they would do
  /// nearly as well.
  std::vector<Cause> causes(const std::vector<ScaledTag>& tags, bool enough) const;
  /// Whether mending one tag would leave little of the score.
  bool is_lone() const { return left < kLoneRest * whole; }
  /// The first tag and, if it is lone, the twins that would do nearly as well.
  Indices suspects() const;

  Index state = 0;
  Row contribution;
  /// From that likeliest value, scaled.
  Row error;
  /// The score as it is, and with the first tag mended.
  double whole = 0;
  double left = 0;
};

/// Of each tag, scaled: the error in it alone that adds this much to the score in every state but the rare.
Row error_for(double rise, const FaultModel& model);

}  // namespace millwatch::sensors::faults
