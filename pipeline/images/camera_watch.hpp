#pragma once

#include "pipeline/alarms/alarm_board.hpp"
#include "pipeline/images/spots.hpp"

namespace millwatch::images {

/// Raises the alarms about the camera and its window: CAMERA_FROZEN, CAMERA_DARK, CAMERA_SATURATED and FOULING.
class CameraWatch {
 public:
  CameraWatch(const ImageConfig& config, AlarmBoard& board) : config_(config), board_(board) {}

  void see(const SeenFrame& frame, const Spots& spots);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(evidence_, fouling_told_);
  }

 private:
  std::string trouble(const SeenFrame& frame) const;
  void judge_fouling(const SeenFrame& frame, const std::vector<Spot>& stuck);

  const ImageConfig& config_;
  AlarmBoard& board_;
  /// For each fault: the frames with it, less those without, up to `camera_frames`.
  std::array<int, 3> evidence_{};
  /// The pixels that were covered when the operators were last told.
  double fouling_told_ = 0;
};

}  // namespace millwatch::images
