#pragma once

#include "pipeline/sensors/faults/lasting_tags.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors::faults {

/// The FAULT alarms that stand: what each has said, and when it may clear. One is *on* until the score has been quiet
/// for some rows. After that it only waits for its fault to return, and hides no other.
class StandingFaults {
 public:
  explicit StandingFaults(const StageContext& context) : context_(context) {}

  bool any() const { return !alarms_.empty(); }
  bool any_spread() const;
  /// Whether one has said nothing new for a window.
  bool any_ageing() const;
  bool on() const;
  bool spread_is_on() const;
  /// Of those that are on, ascending.
  Indices named_tags() const;
  /// With those of the alarms that only wait.
  Indices standing_tags() const;
  /// The named ones, with those that clear_old() has left to BASELINE_OUTGROWN, and that are still off as they were.
  Indices known_tags() const;
  /// Whether this score is far beyond all that those have told of.
  bool is_worse(double score) const;
  /// In rows, as all lengths here are.
  std::int64_t hop() const;

  /// Raises an alarm, unless one that stands can speak for the finding. Returns whether it has.
  bool tell(TimePoint time, Finding finding, double score);
  /// Adds tags to the newest that is on.
  void extend(TimePoint time, std::vector<Cause> causes);
  /// The alarm that waits for this fault starts its wait again.
  void prolong(const Finding& finding);
  /// Ends each row, which lacks the `missing` tags.
  void advance(TimePoint time, bool high, const Indices& missing);

  /// Leaves those that have long said nothing new to BASELINE_OUTGROWN.
  void clear_old(TimePoint time);
  LastingTags& lasting() { return lasting_; }
  void clear_since(TimePoint time, const std::string& message, TimePoint start);
  /// Whether that has ended an alarm.
  bool set_aside(TimePoint time, const std::string& tag, std::string_view why);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(row_, alarms_, cleared_, lasting_);
  }

 private:
  struct Alarm {
    std::string key;
    TimePoint since;
    std::vector<std::string> tags;
    /// The score that operators were last told of, and in which row.
    double told = 0;
    std::int64_t told_at = 0;
    /// It clears `wait` rows after the last one that was high.
    std::int64_t high_at = 0;
    std::int64_t wait = 0;
    bool on = true;

    bool spread() const;
    bool names(const std::string& tag) const { return std::ranges::count(tags, tag) > 0; }
    /// Whether it is not on, and this is its fault again.
    bool awaits(const Finding& finding) const;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(key, since, tags, told, told_at, high_at, wait, on);
    }
  };

  /// Of the alarms that count, ascending.
  Indices tags_if(const std::function<bool(const Alarm&)>& counts) const;
  Indices tags_of(const Alarm& alarm) const;
  Alarm& newest_on();
  void raise(TimePoint time, Finding finding, double score);
  void worsen(TimePoint time, Alarm& alarm, Finding finding, double score);
  void clear_if(TimePoint time, const std::function<bool(const Alarm&)>& ends, const std::string& message);

  const StageContext& context_;
  std::int64_t row_ = 0;
  /// Both have the oldest first.
  std::vector<Alarm> alarms_;
  std::vector<Alarm> cleared_;
  LastingTags lasting_;
};

}  // namespace millwatch::sensors::faults
