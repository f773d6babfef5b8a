#pragma once

#include <deque>

#include "pipeline/sensors/drift/calibration.hpp"
#include "pipeline/sensors/drift/drift_settings.hpp"

namespace millwatch::sensors::drift {

/// Findings begin above a score of 1, and end below this.
inline constexpr double kQuietScore = 0.5;

/// One state's scores in the newest window, and what it takes from earlier ones to interpret them.
class StateTrack {
 public:
  StateTrack() = default;
  explicit StateTrack(Index tags);

  void update(const Evidence& window, double load, const Limits& limits, const DriftConfig& drift, int panes,
              TimePoint start);

  /// Per tag: whether the state is ready and counts in this window.
  const Mask& scored() const { return recent_.back().scored; }
  const Estimate& now() const { return recent_.back().estimate; }
  const Table& bound() const { return bound_; }
  /// Above 1 is a finding. 0 where not scored.
  const Table& score() const { return score_; }
  /// From the last scored window that does not overlap this one; zero if there is none.
  const Estimate& before() const { return before_; }
  /// The start of the last window in which the measure was within its standard error.
  TimePoint calm_until(Measure measure, Index tag) const { return from_ns(calm_until_(measure, tag)); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(recent_, before_, bound_, score_, noisy_windows_, calm_until_);
  }

 private:
  struct Window {
    Mask scored;
    Estimate estimate;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(scored, estimate);
    }
  };

  void remember(Window window, int panes, TimePoint start);

  /// This window, and those that overlap it.
  std::deque<Window> recent_;
  Estimate before_;
  Table bound_;
  Table score_;
  /// Scored windows running in which the spread was over its bound.
  Row noisy_windows_;
  Eigen::Array<std::int64_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> calm_until_;
};

}  // namespace millwatch::sensors::drift
