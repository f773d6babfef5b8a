#pragma once

#include <deque>
#include <optional>

#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/drift/drift_settings.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors::drift {

/// In scaled units.
struct LastingJump {
  Index tag = 0;
  TimePoint time;
  double size = 0;
  /// Its size, less that of the largest jump of another tag in the same hop.
  double excess = 0;
  /// Where the tag's resting edge was before it.
  double old_edge = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tag, time, size, excess, old_edge);
  }
};

/// Finds a tag that jumps alone and stays there (docs/drift.md). It compares the tag with its own last window and
/// not with the baseline, so seasons do not dull it.
///
/// A jump is the least of three shifts: across two samples, and from the window before to the window after, of the
/// median and of the *resting edge*. That is the end of its range that the tag keeps nearer to, such as a flow's
/// lowest value, which load hardly moves. Memory: the samples of two windows and a hop.
class JumpWatch {
 public:
  JumpWatch(const SensorConfig& config, const DriftConfig& drift, const Scaling& scaling);

  /// Each pane of the baseline, and then set_limits().
  void study(const Pane& pane);
  void set_limits();
  /// A jump is known once a window has passed after its pane.
  std::optional<LastingJump> slide(const Pane& pane);

  const Row& limits() const { return limits_; }
  /// Whether the newest window has come less than half of the way back.
  bool remains(const LastingJump& jump) const;

  /// Takes the tag's samples so far for missing.
  void forget(Index tag);

  /// What it has learned. serialize() has the rest.
  Row& model() { return limits_; }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(low_, high_, hops_, raw_, recent_);
  }

 private:
  using Edges = Eigen::Array<float, 1, Eigen::Dynamic>;
  /// Each tag is turned so that its resting edge is its lowest value. What is missing is infinite.
  struct Hop {
    TimePoint end;
    Samples samples;
    Edges lowest;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(end, samples, lowest);
    }
  };

  void take(const Pane& pane);
  std::optional<LastingJump> find() const;
  /// Samples are numbered through all the hops that are kept.
  auto sample(Index i) const { return hops_[i / hops_[0].samples.rows()].samples.row(i % hops_[0].samples.rows()); }
  Edges lowest(Index first_hop, Index hops) const;
  std::optional<double> median(Index tag, Index first, Index last) const;
  double live_limit(Index tag) const;
  double habit(Index tag) const;

  const SensorConfig& config_;
  const DriftConfig& drift_;
  Edges turn_;
  Row limits_;
  /// The range that each tag has covered, in the baseline and since.
  Edges low_;
  Edges high_;
  Index studied_ = 0;
  std::deque<Hop> hops_;
  /// The last two samples as they came.
  Samples raw_;
  /// Live jumps, whether over their limits or not.
  std::deque<LastingJump> recent_;
};

}  // namespace millwatch::sensors::drift
