#pragma once

#include "pipeline/alarms/alarm_board.hpp"
#include "pipeline/images/spots.hpp"

namespace millwatch::images {

/// Raises the alarms about the camera and its window: CAMERA_FROZEN, CAMERA_DARK, CAMERA_SATURATED and FOULING.
class CameraWatch {
 public:
  CameraWatch(const ImageConfig& config, AlarmBoard& board) : config_(config), board_(board) {}

  void see(const SeenFrame& frame, const Spots& spots);
  /// Whether frames have of late been dark or saturated.
  bool doubts_the_light() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(evidence_, repeats_, fouling_told_);
  }

 private:
  /// Whether the alarm for this unusable frame's fault stands.
  bool is_told(const SeenFrame& frame) const;
  std::string trouble(const SeenFrame& frame) const;
  void judge_fouling(const SeenFrame& frame, const std::vector<Spot>& stuck);

  const ImageConfig& config_;
  AlarmBoard& board_;
  /// For each fault: the frames with it, less the usable ones, up to `camera_frames`.
  std::array<int, 3> evidence_{};
  /// In a row, up to the same.
  int repeats_ = 0;
  /// The pixels that were covered when the operators were last told.
  double fouling_told_ = 0;
};

}  // namespace millwatch::images
