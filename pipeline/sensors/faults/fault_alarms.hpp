#pragma once

#include "pipeline/sensors/faults/blame.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::faults {

/// Raises, follows and clears FAULT (docs/faults.md). One spell of high scores has one alarm, and another only for a
/// sudden rise in a tag that it has not named.
class FaultAlarms {
 public:
  FaultAlarms(const StageContext& context, const FaultModel& model) : context_(context), model_(model) {}

  /// The gauge is turned to the row.
  void judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge);
  /// Whether that has ended an alarm.
  bool set_aside(TimePoint time, const std::string& tag, std::string_view why);
  /// Ends those that were raised since `start`.
  void clear(TimePoint time, const std::string& message, TimePoint start = TimePoint::min());

  template <class Archive>
  void serialize(Archive& archive) {
    archive(standing_, row_, calm_, told_, told_at_, high_at_, cleared_at_, wait_, peaks_);
  }

 private:
  struct Standing {
    std::string key;
    TimePoint since;
    std::vector<std::string> tags;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(key, since, tags);
    }
  };

  void over_level(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge);
  void raise(TimePoint time, Finding finding);
  Finding describe(const Scored& scored, const Limits& limits, Gauge& gauge) const;
  /// The highest lasting score of so many hops before this one.
  double recent_peak(std::int64_t hops) const;
  std::int64_t hop() const;

  const StageContext& context_;
  const FaultModel& model_;
  std::vector<Standing> standing_;
  /// Counts the rows that were scored. All times below are in these.
  std::int64_t row_ = 0;
  /// The lasting score, slowly smoothed: what a sudden rise is held against.
  double calm_ = 0;
  /// The lasting score that operators were last told of, or that followed within a few rows.
  double told_ = 0;
  std::int64_t told_at_ = 0;
  std::int64_t high_at_ = 0;
  std::optional<std::int64_t> cleared_at_;
  /// The quiet rows that it takes to clear.
  std::int64_t wait_ = 0;
  /// Of each of the last hops, the newest first.
  std::deque<double> peaks_;
};

}  // namespace millwatch::sensors::faults
