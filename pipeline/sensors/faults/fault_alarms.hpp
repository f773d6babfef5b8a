#pragma once

#include "pipeline/sensors/faults/jumps.hpp"
#include "pipeline/sensors/faults/standing_faults.hpp"
#include "pipeline/sensors/outgrowth.hpp"

namespace millwatch::sensors::faults {

/// Decides which rows are news (docs/faults.md). One spell of high scores has one FAULT, and another only for a jump
/// in a tag that it has not named, or for a fault that such a tag has after a gap.
class FaultAlarms {
 public:
  FaultAlarms(const StageContext& context, const FaultModel& model, std::size_t rows)
      : context_(context), model_(model), rows_(rows), standing_(context), jumps_(rows) {}

  /// The gauge is turned to the row.
  void judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge);
  void end_hop(TimePoint time);
  /// The model has taken in the state that began at the period's start.
  void accept_state(Period accepted);
  /// Whether that has ended an alarm.
  bool set_aside(TimePoint time, const std::string& tag, std::string_view why) {
    return standing_.set_aside(time, tag, why);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(standing_, row_, slow_, high_since_, jumps_, outgrowth_, absorbed_at_, explained_, unexplained_,
            off_since_gap_, held_rest_, absorbed_);
  }

 private:
  static constexpr std::size_t kMostInAQuarter = 5;

  struct Now {
    TimePoint time;
    const Scored& scored;
    const Limits& limits;
    Gauge& gauge;
  };

  /// While a high score is no news.
  void follow(const Now& now);
  /// Unless the jump is an end, or in a tag that is named.
  bool tell_of_jump(const Now& now, double jump);
  /// No jump shows across a gap, so any fault in another tag just after one is news.
  bool tell_after_gap(const Now& now);
  /// The same for one tag's leap, where only BASELINE_OUTGROWN stands.
  bool tell_of_leap(const Now& now);
  /// A fault of the whole process is never explained by its tags, and more of them would say nothing.
  bool is_of_whole_process() const { return standing_.spread_is_on() && !explained_; }
  /// Adds the tags that are off too, once those that are named no longer explain the score.
  void follow_spread(const Now& now);
  void review_lasting(const Now& now, bool look);
  /// These leave out the tags that are known to be off, or missing.
  Indices ignored_tags(const Now& now) const;
  /// The least in any model, but the search ends at one that is low `enough`.
  double rest_score(const Now& now, double enough) const;
  bool rest_is_within(const Now& now, double level) const { return rest_score(now, level) <= level; }
  Blame blame_rest(const Now& now) const;
  /// Returns whether that took a new alarm.
  bool tell(const Now& now, const Finding& finding);
  Finding describe(const Now& now) const { return describe(now, Blame::of_row(now.gauge, now.scored, model_)); }
  Finding describe(const Now& now, const Blame& blame) const;
  std::vector<Cause> causes_of(const Now& now, const Blame& blame) const;

  const StageContext& context_;
  const FaultModel& model_;
  /// A fault must hold for so many.
  std::size_t rows_;
  StandingFaults standing_;
  /// Counts the rows that were scored.
  std::int64_t row_ = 0;
  /// The score, slowly smoothed.
  double slow_ = 0;
  /// The first of the rows running whose scores have been over the limit.
  std::optional<TimePoint> high_since_;

  Jumps jumps_;
  Outgrowth outgrowth_{context_, "outgrown/faults", "only a jump far beyond those of late raises FAULT",
                       kMostInAQuarter};
  /// The row in which that was last told of a high score.
  std::int64_t absorbed_at_ = 0;
  /// Whether the named tags have explained the score at a look since the last news, and at how many running they have
  /// not.
  bool explained_ = false;
  int unexplained_ = 0;
  /// The rows running, just after a gap, in which other tags have been at the alarm level.
  std::uint64_t off_since_gap_ = 0;
  /// The score without the lasting tags, and its peak while BASELINE_OUTGROWN takes it in.
  HeldScore held_rest_{rows_};
  RecentPeak absorbed_{rows_ + Jumps::kRise};
};

}  // namespace millwatch::sensors::faults
