#pragma once

#include "pipeline/sensors/faults/jumps.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::faults {

/// Raises, follows and clears FAULT (docs/faults.md). One spell of high scores has one alarm, and another only for a
/// jump in a tag that it has not named.
class FaultAlarms {
 public:
  FaultAlarms(const StageContext& context, const FaultModel& model, std::size_t rows)
      : context_(context), model_(model), jumps_(rows) {}

  /// The gauge is turned to the row.
  void judge(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge);
  void follow_new_model() { jumps_.stop(); }
  /// Whether that has ended an alarm.
  bool set_aside(TimePoint time, const std::string& tag, std::string_view why);
  /// Ends those that were raised since `start`.
  void clear(TimePoint time, const std::string& message, TimePoint start = TimePoint::min());

  template <class Archive>
  void serialize(Archive& archive) {
    archive(standing_, row_, told_, told_at_, high_at_, cleared_at_, wait_, jumps_, calm_, newest_, peaks_);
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

  /// While a high score is no news. A jump must stand out among those of so many hops before this one.
  void follow(TimePoint time, const Scored& scored, const Limits& limits, Gauge& gauge, std::int64_t hops);
  bool has_jumped(TimePoint time, const Limits& limits, const Gauge& gauge, std::int64_t hops);
  void raise(TimePoint time, const Scored& scored, Finding finding);
  void worsen(TimePoint time, const Scored& scored, Finding finding);
  Finding describe(const Blame& blame, const Scored& scored, const Limits& limits) const;
  std::vector<Standing>::iterator naming(const std::string& tag);
  std::int64_t hop() const;

  const StageContext& context_;
  const FaultModel& model_;
  std::vector<Standing> standing_;
  /// Counts the rows that were scored. All times below are in these.
  std::int64_t row_ = 0;
  /// The lasting score that operators were last told of, or that followed within a few rows.
  double told_ = 0;
  std::int64_t told_at_ = 0;
  std::int64_t high_at_ = 0;
  std::optional<std::int64_t> cleared_at_;
  /// The quiet rows that it takes to clear.
  std::int64_t wait_ = 0;

  Jumps jumps_;
  /// The jumps' scores: slowly smoothed; the last few; and before those, each hop's highest, the newest first.
  std::optional<double> calm_;
  std::deque<double> newest_;
  std::deque<double> peaks_;
};

}  // namespace millwatch::sensors::faults
