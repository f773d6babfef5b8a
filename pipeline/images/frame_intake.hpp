#pragma once

#include <functional>

#include "pipeline/images/measurer.hpp"
#include "pipeline/images/size_tally.hpp"
#include "pipeline/images/spots.hpp"

namespace millwatch::images {

/// How bright frames are, on average.
struct Lighting {
  double brightness = 0;
  double saturated_share = 0;
};

/// Frames that are taken together.
struct Pool {
  std::uint64_t frames = 0;
  double brightness_sum = 0;
  /// The rest is of the usable frames.
  std::uint64_t usable = 0;
  Lighting lighting_sum;
  SizeTally sizes;
  /// Of the last.
  Box region;

  void add(const SeenFrame& frame, double most_weight);
  void add(const Pool& other);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(frames, brightness_sum, usable, lighting_sum.brightness, lighting_sum.saturated_share, sizes, region);
  }
};

/// The frames of one hop.
struct Pane {
  TimePoint end;
  Pool pool;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(end, pool);
  }
};

/// Measures frames, puts them in the order of time, tells the usable from the rest, and pools each hop.
class FrameIntake {
 public:
  struct Sink {
    std::function<void(const SeenFrame&)> frame;
    /// Hops without a frame have none.
    std::function<void(const Pane&)> pane;
    /// What is normal, if that is known.
    std::function<std::optional<Lighting>()> normal;
  };

  /// The references must outlive it.
  FrameIntake(const ImageConfig& config, Measurer& measurer, RowCounts& counts, Sink sink)
      : config_(config), measurer_(measurer), counts_(counts), sink_(std::move(sink)) {}

  /// Throws Refused, having changed nothing.
  void push(const Message& message);
  /// Closes the hop if no other frame would have fallen into it, or whatever it lacks. A frame after a jump of
  /// over a window goes on waiting for the next, as its clock may be wrong.
  void flush(bool whatever_it_lacks = false);

  const Spots& spots() const { return spots_; }
  std::optional<TimePoint> newest() const { return newest_; }
  /// Nothing will be passed on with an earlier time.
  std::optional<TimePoint> earliest_to_come() const {
    return newest_ ? std::optional(std::max(*newest_, closed_)) : std::nullopt;
  }
  std::uint64_t steps() const { return steps_; }
  /// Of the last frame of the last message, whatever became of it.
  unsigned last_measured() const { return last_measured_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(newest_, step_, steps_, closed_, ahead_, open_, region_, fingerprint_, spots_);
  }

 private:
  void admit(SeenFrame frame, std::optional<TimePoint> time, TimePoint latest);
  void take(SeenFrame frame);
  v1::Frame::Condition condition_of(const SeenFrame& frame) const;
  void close();

  const ImageConfig& config_;
  Measurer& measurer_;
  RowCounts& counts_;
  Sink sink_;

  std::optional<TimePoint> newest_;
  /// The last move forward, and how many there have been.
  std::optional<Duration> step_;
  std::uint64_t steps_ = 0;
  TimePoint closed_ = kEarliestTime;
  /// A frame after a jump in time, which the next one has to confirm.
  std::optional<SeenFrame> ahead_;
  std::optional<Pane> open_;
  /// Of the last frame.
  Box region_;
  unsigned fingerprint_ = 0;
  Spots spots_;
  unsigned last_measured_ = 0;
};

}  // namespace millwatch::images
