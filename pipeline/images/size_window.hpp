#pragma once

#include <deque>

#include "pipeline/images/size_model.hpp"

namespace millwatch::images {

/// Pools the last hops. After each it publishes their distribution and trends, and raises DISTRIBUTION_CHANGE, or
/// NOT_MONITORING if the particles have gone.
class SizeWindow {
 public:
  SizeWindow(const ImageConfig& config, Results& results) : config_(config), results_(results) {}

  static std::vector<std::string> trend_names();

  /// `model` is null while there is none.
  void add(const Pane& pane, std::size_t stuck, const SizeModel* model);
  /// Clears the alarms that rest on the model.
  void forget_model(TimePoint time, const std::string& message);
  void follow_settings(TimePoint time);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(panes_, usable_frames_, raised_at_limit_, told_, calm_until_);
  }

 private:
  void judge_count(TimePoint time, const Pool& window, const SizeModel& model);
  void judge_sizes(TimePoint time, const SizeTally& sizes, const SizeModel& model);
  Finding change(const SizeTally& sizes, const SizeModel& model, double distance) const;

  const ImageConfig& config_;
  Results& results_;
  std::deque<Pane> panes_;
  /// Of the last window.
  std::uint64_t usable_frames_ = 0;
  /// Of the alarm that stands, and the dissimilarity when the operators were last told.
  double raised_at_limit_ = 0;
  double told_ = 0;
  /// The end of the last window that was within half of the limit.
  std::optional<TimePoint> calm_until_;
};

}  // namespace millwatch::images
