#pragma once

#include "pipeline/sensors/faults/jumps.hpp"
#include "pipeline/sensors/outgrowth.hpp"

namespace millwatch::sensors::faults {

/// Raises, follows and clears FAULT (docs/faults.md). One spell of high scores has one alarm, and another only for a
/// jump in a tag that it has not named.
class FaultAlarms {
 public:
  FaultAlarms(const StageContext& context, const FaultModel& model, std::size_t rows)
      : context_(context), model_(model), jumps_(rows) {}

  /// The gauge is turned to the row.
  void judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge);
  void end_hop(TimePoint time);
  /// The model has taken in the state that began at the period's start.
  void accept_state(Period accepted);
  /// Whether that has ended an alarm.
  bool set_aside(TimePoint time, const std::string& tag, std::string_view why);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(standing_, row_, told_, told_at_, slow_, high_at_, cleared_at_, wait_, jumps_, outgrowth_, absorbed_at_,
            unexplained_);
  }

 private:
  static constexpr std::size_t kMostInAQuarter = 5;

  struct Standing {
    std::string key;
    TimePoint since;
    std::vector<std::string> tags;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(key, since, tags);
    }
  };

  /// While a high score is no news.
  void follow(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge);
  /// Unless the jump is an end, or in a tag that is named.
  bool raise_for_jump(TimePoint time, const Scored& scored, const Limits& limits, double jump);
  /// Adds the tags that are off too, once those that are named no longer explain the score.
  void follow_spread(TimePoint time, const Limits& limits, const Gauge& gauge);
  void raise(TimePoint time, const Scored& scored, Finding finding);
  void worsen(TimePoint time, const Scored& scored, Finding finding);
  Finding describe(const Blame& blame, const Scored& scored, const Limits& limits) const;
  /// Ends those that were raised since `start`.
  void clear(TimePoint time, const std::string& message, TimePoint start = TimePoint::min());
  Indices named_tags() const;
  bool any_spread() const;
  std::int64_t hop() const;

  const StageContext& context_;
  const FaultModel& model_;
  std::vector<Standing> standing_;
  /// Counts the rows that were scored. All times below are in these.
  std::int64_t row_ = 0;
  /// The lasting score that operators were last told of, or that followed within a few rows.
  double told_ = 0;
  std::int64_t told_at_ = 0;
  /// The score, slowly smoothed.
  double slow_ = 0;
  std::int64_t high_at_ = 0;
  std::optional<std::int64_t> cleared_at_;
  /// The quiet rows that it takes to clear.
  std::int64_t wait_ = 0;

  Jumps jumps_;
  Outgrowth outgrowth_{context_, "outgrown/faults", "only a jump far beyond those of late raises FAULT",
                       kMostInAQuarter};
  /// When that was last told of a high score.
  std::int64_t absorbed_at_ = 0;
  /// The looks running at which the named tags have left a high score.
  int unexplained_ = 0;
};

}  // namespace millwatch::sensors::faults
