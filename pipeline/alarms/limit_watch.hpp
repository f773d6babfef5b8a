#pragma once

#include <functional>
#include <map>
#include <span>

#include "pipeline/alarms/alarm_board.hpp"
#include "pipeline/core/settings.hpp"

namespace millwatch {

inline constexpr Setting kLimits{
    .key = "limits",
    .type = Setting::kByName,
    .takes = "a bound or two for each trend, without a unit, as in {dissimilarity: above 0.2} or [below 0.5, above 2]",
    .help = "Raise `LIMIT` while a trend is beyond a bound. `drift_score/state-2` names one subject."};
inline constexpr Setting kDeadband{.key = "deadband",
                                   .type = Setting::kNumber,
                                   .fallback = "0.05",
                                   .least = "0",
                                   .most = "0.9",
                                   .help = "How far a trend must come back to clear `LIMIT`, as a share of the bound."};

/// Raises an alarm for each subject of a trend that is beyond one of the engineer's bounds.
class LimitWatch {
 public:
  /// Throws InputError unless the settings name only these trends.
  LimitWatch(const Settings& settings, const std::vector<std::string>& trends, AlarmBoard& board);

  void hear(const v1::Event& event);
  /// Clears the alarms whose bounds are no longer set.
  void follow_settings(TimePoint time);
  /// Ends the alarms on subjects that the pipeline no longer has.
  void follow_subjects(TimePoint time, const std::function<bool(const std::string&)>& is_watched);
  /// A sentence on each subject in the settings that is none of these states.
  std::vector<std::string> unmatched(const v1::Baseline& baseline) const;
  std::vector<double> bounds_on(const std::string& trend, const std::string& subject) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(standing_);
  }

 private:
  struct Bound {
    double value;
    /// 1 for an upper bound, and -1 for a lower one.
    double side;
  };
  struct Standing {
    std::string trend;
    std::string subject;
    /// How far it was beyond which bound when the operators were last told.
    double told = 0;
    double side = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(trend, subject, told, side);
    }
  };

  std::span<const Bound> bounds_of(const std::string& trend, const std::string& subject) const;
  void judge(TimePoint time, const v1::Trend& trend);
  template <class Predicate>
  void clear_if(TimePoint time, const std::string& message, Predicate predicate);

  AlarmBoard& board_;
  double deadband_;
  /// By "TREND" or "TREND/SUBJECT".
  std::map<std::string, std::vector<Bound>> bounds_;
  /// By the alarm's key.
  std::map<std::string, Standing> standing_;
};

}  // namespace millwatch
