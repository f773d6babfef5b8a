#pragma once

#include "pipeline/sensors/drift/drift_model.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::drift {

/// Publishes the trend `coverage`, and raises NOT_MONITORING while it is low: silence must not pass for health.
class CoverageWatch {
 public:
  CoverageWatch(const StageContext& context, const DriftModel& model) : context_(context), model_(model) {}

  /// For each window that has rows. `slow_to_clear` keeps a plant that comes and goes from raising it again and again.
  void judge(const Pane& newest, const PaneEvidence& window, bool slow_to_clear);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(low_hops_, good_hops_);
  }

 private:
  const StageContext& context_;
  const DriftModel& model_;
  std::int64_t low_hops_ = 0;
  std::int64_t good_hops_ = 0;
};

}  // namespace millwatch::sensors::drift
