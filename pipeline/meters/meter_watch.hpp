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
};

/// The alarms of one meter. It sees each hour once, in order, and each day after its last hour.
class MeterWatch {
 public:
  struct Context {
    const MeterConfig& config;
    const Account& account;
    int place;
    std::vector<Verdict>& out;
  };

  /// From its first valid hour, until it has had none for a year.
  bool is_started() const { return valid_hours_ > 0; }
  /// Hours without a reading leave an idle one as it is.
  bool is_idle() const { return !is_started() && bad_read_ == kNever; }

  void take_hours(const Context& context, Hour first, std::span<const float> hours);
  void take_step(const Context& context, Hour hour, const RegisterStep& step);
  /// Returns the kWh that it adds to the meter's excess.
  double take_day(const Context& context, Hour last_hour, const DayScores& scores);
  /// Clears its alarms, and starts afresh.
  void end(const Context& context, Hour hour, std::string_view why);

  /// The kWh and the number of days, from this one on.
  std::pair<double, int> excess(Day from) const;
  const DayScores& last_day() const { return last_day_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(valid_hours_, usual_, missing_, silent_, value_, same_, plateau_, excused_, stuck_, bad_read_, high_, low_,
            night_, trouble_since_, excess_, last_day_);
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

  struct Finding {
    v1::Alarm::Kind kind;
    const DayRule& rule;
    const Score& score;
    double kwh;
  };

  void take_missing(const Context& context, Hour hour);
  void take_valid(const Context& context, Hour hour, float kwh);
  void end_run(const Context& context, Hour hour, std::string_view how);
  double follow(const Context& context, Hour hour, Day day, DailyAlarm& alarm, const Finding& finding);

  /// Counted only as far as `usual_` needs it, which is the mean of about the last two weeks' hours.
  int valid_hours_ = 0;
  double usual_ = 0;
  int missing_ = 0;
  bool silent_ = false;

  /// The run of equal hours. Such runs are this meter's habit if one was long in the four weeks before.
  float value_ = 0;
  int same_ = 0;
  Hour plateau_ = kNever;
  bool excused_ = false;
  bool stuck_ = false;

  /// The last one, while REGISTER stands.
  Hour bad_read_ = kNever;

  DailyAlarm high_;
  DailyAlarm low_;
  DailyAlarm night_;
  Day trouble_since_ = kNever;
  std::map<Day, float> excess_;
  DayScores last_day_;
};

}  // namespace millwatch::meters
