#pragma once

#include "millwatch/v1/events.pb.h"
#include "pipeline/meters/day_scorer.hpp"

namespace millwatch::meters {

/// An alarm of one meter is raised or cleared.
struct Verdict {
  Hour hour;
  int place;
  v1::Alarm::Kind kind;
  bool raised;
  std::string message;
  /// At stake.
  double kwh = 0;
  /// Of one on use: the first day of the trouble, which the meter's other alarms of that time share.
  Day since = kNever;
  Hour began = kNever;
};

/// The days of the last year that have been scored.
class ScoredDays {
 public:
  void add(Day day);
  int count_from(Day from) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(last_, words_);
  }

 private:
  static constexpr int kRoom = 6 * 64;

  Day last_ = kNever;
  std::array<std::uint64_t, kRoom / 64> words_{};
};

/// The alarms of one meter. It judges each valid hour, each read and each day's scores once, in order. The missing
/// hours at its end may be shown to it again, when their readings have come.
class MeterWatch {
 public:
  struct Context {
    const MeterConfig& config;
    const Account& account;
    int place;
    std::vector<Verdict>& out;
    /// The hours are shown again, and a SILENT that stands for them is to stand until the last.
    bool keep_silent = false;
  };

  /// From its first valid hour, until it has had none for a year.
  bool is_started() const { return valid_hours_ > 0; }
  /// Hours without a reading leave an idle one as it is.
  bool is_idle() const { return !is_started() && bad_read_ == kNever; }

  void take_hours(const Context& context, Hour first, std::span<const float> hours);
  /// False if it has had this one, or a later one.
  bool take_step(const Context& context, Hour hour, const RegisterStep& step);
  /// Takes out the scores that come too late.
  void keep_new(DayScores& scores) const;
  /// Returns the kWh that it adds to the meter's excess.
  double take_day(const Context& context, Hour last_hour, const DayScores& scores);
  /// Forgets the missing hours at its end. Returns the first hour to show it, for a change from `changed` on.
  Hour rewind(Hour changed);
  /// After those hours. It ends a SILENT if none is overdue any more.
  void catch_up(const Context& context, Hour hour);
  /// This hour is after its last valid one, and is likelier to be late than lost, as it has just had a backlog.
  bool awaits(Hour hour) const;
  /// The day that waits for those hours.
  void hold(Day day) { held_ = day; }
  bool has_held() const { return held_ != kNever; }
  Day take_held() { return std::exchange(held_, kNever); }
  /// Those that it was stuck for from end to end.
  std::set<Day> stuck_days(const Calendar& calendar) const;
  bool is_silent() const { return silent_; }
  /// The first that may still be scored.
  Day next_day() const { return std::min(next_.day, next_.night); }
  /// Clears the alarms of one that the settings leave out, and keeps all that it has learned for its return.
  void follow_settings(const Context& context, const Reach& reach);
  /// Clears its alarms, and starts afresh.
  void forget(const Context& context, Hour hour);

  /// The kWh and the number of days, from this one on.
  std::pair<double, int> excess(Day from) const;
  const DayScores& last_day() const { return last_day_; }
  const ScoredDays& scored_days() const { return scored_days_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(valid_hours_, usual_, missing_, silent_, backlog_, held_, value_, same_, plateau_, excused_, stuck_,
            stuck_spans_, bad_read_, left_out_, dropped_until_, high_, low_, night_, trouble_since_, excess_, last_day_,
            scored_days_, next_.hour, next_.read, next_.day, next_.night);
  }

 private:
  struct DailyAlarm {
    /// The days in a row that were off, with their kWh, until they are counted.
    std::map<Day, float> off;
    int normal_days = 0;
    bool raised = false;
    double kwh = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(off, normal_days, raised, kwh);
    }
  };

  struct StuckRun {
    Hour first;
    Hour last;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(first, last);
    }
  };

  struct Finding {
    v1::Alarm::Kind kind;
    const DayRule& rule;
    const Score& score;
    double kwh;
  };

  void clear_all(const Context& context, Hour hour, std::string_view why);
  void take_missing(const Context& context, Hour hour);
  void take_valid(const Context& context, Hour hour, float kwh);
  void follow_run(const Context& context, Hour hour, float kwh);
  void clear_stuck(const Context& context, Hour hour, std::string_view how);
  bool was_stuck(Hour hour) const;
  double follow(const Context& context, Hour hour, Day day, DailyAlarm& alarm, const Finding& finding);

  /// Counted only as far as `usual_` needs it, which is the mean of about the last two weeks' hours.
  int valid_hours_ = 0;
  double usual_ = 0;
  int missing_ = 0;
  bool silent_ = false;
  /// When readings last came while it had hours overdue.
  Hour backlog_ = kNever;
  Day held_ = kNever;

  /// The run of equal hours up to the last valid one. Such runs are this meter's habit if one was long in the four
  /// weeks before it came to this value.
  float value_ = 0;
  int same_ = 0;
  Hour plateau_ = kNever;
  bool excused_ = false;
  bool stuck_ = false;
  /// By the hour in which each STUCK was raised, since a day may be scored long after its hours.
  std::map<Hour, StuckRun> stuck_spans_;

  /// The last one, while REGISTER stands.
  Hour bad_read_ = kNever;

  bool left_out_ = false;
  /// Its readings before this hour may have been dropped while it was.
  Hour dropped_until_ = kNever;

  DailyAlarm high_;
  DailyAlarm low_;
  DailyAlarm night_;
  Day trouble_since_ = kNever;
  std::map<Day, float> excess_;
  DayScores last_day_;
  ScoredDays scored_days_;

  /// After the last of each that was judged.
  struct {
    Hour hour = kNever;
    Second read = kNever;
    Day day = kNever;
    Day night = kNever;
  } next_;
};

}  // namespace millwatch::meters
