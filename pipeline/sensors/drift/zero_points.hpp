#pragma once

#include <map>

#include "pipeline/sensors/drift/drift_model.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// Takes the offsets of replaced transmitters off the panes.
///
/// An offset is the tag's mean distance from what the other tags make of it, so load and state do not enter it. The
/// tag gives no evidence until that has been measured for a window. The measuring goes on for three more, since an
/// offset from one window is as uncertain as the windows that it is then compared with.
class ZeroPoints {
 public:
  explicit ZeroPoints(const StageContext& context);

  void begin(Index tag) { points_[tag] = {}; }
  /// The pane as the detector is to see it, if that differs. Tags that the settings have dropped are stale in it.
  std::optional<Pane> correct(const Pane& pane) const;
  /// `examined` is the corrected pane, and `suspects` are tags that must not sway the result.
  void measure(const Pane& pane, const ExaminedPane& examined, const Mask& suspects, const FactorModel& model);
  void describe(v1::ModelStatus& status) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(points_);
  }

 private:
  struct Point {
    /// Scaled.
    double offset = 0;
    double rows = 0;
    /// The pane that was open at the command may hold values of the old transmitter, and is skipped.
    int panes = -1;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(offset, rows, panes);
    }
  };

  bool known(const Point& point) const { return point.panes >= context_.config.panes; }

  const StageContext& context_;
  Indices dropped_;
  std::map<Index, Point> points_;
};

}  // namespace millwatch::sensors::drift
