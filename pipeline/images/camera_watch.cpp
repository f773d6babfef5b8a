#include "pipeline/images/camera_watch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::images {
namespace {

struct Fault {
  v1::Frame::Condition condition;
  v1::Alarm::Kind kind;
  const char* key;
  const char* recovery;
};

constexpr std::array<Fault, 3> kFaults{
    {{v1::Frame::REPEATED, v1::Alarm::CAMERA_FROZEN, "camera-frozen", "The picture no longer stands still"},
     {v1::Frame::DARK, v1::Alarm::CAMERA_DARK, "camera-dark", "The picture no longer counts as dark"},
     {v1::Frame::SATURATED, v1::Alarm::CAMERA_SATURATED, "camera-saturated",
      "The picture no longer counts as saturated"}}};

const std::string kFoulingKey = "fouling";

}  // namespace

void CameraWatch::see(const SeenFrame& frame, const Spots& spots) {
  const int full = config_.camera_frames;
  repeats_ = frame.condition == v1::Frame::REPEATED ? std::min(repeats_ + 1, full) : 0;
  for (std::size_t i = 0; i < kFaults.size(); ++i) {
    const Fault& fault = kFaults[i];
    // A camera that is polled faster than it runs repeats most frames, but has new ones in between.
    const bool has_it = fault.condition == v1::Frame::REPEATED ? repeats_ == full : frame.condition == fault.condition;
    if (has_it) {
      evidence_[i] = repeats_ == full ? full : std::min(evidence_[i] + 1, full);
    } else if (frame.usable() || (frame.condition != fault.condition && board_.active(fault.key) && is_told(frame))) {
      // Another fault is no sign of health, or frames that are by turns dark and white would raise nothing.
      evidence_[i] = std::clamp(evidence_[i] - 1, 0, full);
    }
    if (evidence_[i] == 0) board_.clear(frame.time, fault.key, fault.recovery);
    if (has_it && evidence_[i] == full && !board_.active(fault.key)) {
      board_.raise(frame.time, fault.key, {.kind = fault.kind, .message = trouble(frame)});
    }
  }
  if (frame.usable()) judge_fouling(frame, spots.stuck());
}

bool CameraWatch::doubts_the_light() const { return evidence_[1] > 0 || evidence_[2] > 0; }

bool CameraWatch::is_told(const SeenFrame& frame) const {
  return board_.active(std::ranges::find(kFaults, frame.condition, &Fault::condition)->key);
}

std::string CameraWatch::trouble(const SeenFrame& frame) const {
  if (frame.condition == v1::Frame::REPEATED)
    return "The camera sends the same picture again and again, so no sizes are measured";
  const std::string bits =
      frame.sixteen_bits ? fmt::format(", and that the camera has {} bits, as `bits` says", config_.recipe.bits) : "";
  if (frame.condition == v1::Frame::DARK) {
    return fmt::format(
        "The picture is dark, with a mean grey of {:.0f} of 255, so no sizes are measured. Check the lamp{}",
        frame.brightness(), bits);
  }
  return fmt::format("The picture is {:.0f}% white, so no sizes are measured. Check the exposure{}",
                     100 * frame.saturated_share(), bits);
}

void CameraWatch::judge_fouling(const SeenFrame& frame, const std::vector<Spot>& stuck) {
  if (stuck.empty()) return board_.clear(frame.time, kFoulingKey, "Nothing is stuck to the window any more");
  double covered = 0;
  for (const Spot& spot : stuck) covered += spot.last.area;
  const bool known = board_.active(kFoulingKey);
  if (known && covered < kWorse * fouling_told_) return;
  fouling_told_ = covered;

  const std::string largest = fmt::format("{} across at x {:.0f}, y {:.0f}",
                                          rough_amount(config_.scale.diameter(stuck[0].last.area), config_.scale.unit),
                                          frame.region.x + stuck[0].x, frame.region.y + stuck[0].y);
  Finding finding{.kind = v1::Alarm::FOULING, .causes = {{.name = "stuck", .change = covered, .unit = "px²"}}};
  finding.message =
      stuck.size() == 1
          ? fmt::format("A particle {} is stuck to the window. It is left out of the sizes", largest)
          : fmt::format("{} particles are stuck to the window, the largest {}. They are left out of the sizes",
                        stuck.size(), largest);
  if (!known) {
    board_.raise(frame.time, kFoulingKey, std::move(finding));
    return;
  }
  finding.message = "Worse: " + finding.message;
  board_.worsen(frame.time, kFoulingKey, std::move(finding));
}

}  // namespace millwatch::images
