#pragma once

#include <map>

#include "pipeline/sensors/drift/drift_wording.hpp"
#include "pipeline/sensors/drift/settling.hpp"
#include "pipeline/sensors/outgrowth.hpp"

namespace millwatch::sensors::drift {

/// Raises, follows and clears the drift stage's alarms. A finding clears after a window's worth of scored hops
/// under half its limit; a state that is absent neither raises nor clears.
class DriftAlarms {
 public:
  DriftAlarms(const StageContext& context, const DriftConfig& drift, const DriftModel& model, const JumpWatch& jumps,
              const Settling& settling)
      : context_(context),
        model_(model),
        jumps_(jumps),
        settling_(settling),
        wording_(context, drift, model),
        outgrowth_(context, "outgrown/drift", "only sudden changes raise alarms of their own") {}

  void judge(TimePoint time, const Judged& window);
  /// Follows judge(), if the window was judged.
  void report(TimePoint time, const LastingJump& jump);
  void set_aside(TimePoint time, Index tag, std::string_view why);
  /// The state of this period has become known. Until then its rows may have passed for faults in another.
  void accept_state(Period accepted);
  /// What that would do to the alarms that stand, a line each.
  std::string effect_of_accepting(TimePoint start) const;
  bool any() const { return !tags_.empty(); }
  bool outgrown() const { return outgrowth_.active(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags_, largest_, suspects_, new_state_quiet_, outgrowth_);
  }

 private:
  struct Standing {
    std::string alarm;
    TimePoint since;
    /// None while only a jump speaks for the alarm.
    std::optional<Suspect> found;
    /// What the operators were last told, by size_of().
    double size = 0;
    /// When a message was last about this tag. None if it has only been listed.
    std::optional<TimePoint> told;
    std::optional<LastingJump> jump;
    int quiet = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(alarm, since, found, size, told, jump, quiet);
    }
  };

  void judge_new_state(TimePoint time, const Judged& window);
  void count_quiet_hops(TimePoint time, const Judged& window);
  void raise_for(std::vector<Suspect> suspects, TimePoint time, const Judged& window);
  bool stands_out(const Suspect& suspect, const Finding& finding);
  void follow(Standing& standing, Suspect suspect, TimePoint time, const Judged& window);
  bool is_return(const Standing& standing, const LastingJump& jump) const;
  double size_of(const Suspect& suspect) const;
  void release_quiet(TimePoint time);
  /// Those for which there is a recovery to tell.
  void release(TimePoint time, const std::function<const char*(const Standing&)>& recovery_of);

  const StageContext& context_;
  const DriftModel& model_;
  const JumpWatch& jumps_;
  const Settling& settling_;
  DriftWording wording_;
  /// By tag.
  std::map<Index, Standing> tags_;
  /// The largest finding that each has begun with, by size_of().
  std::map<Index, double> largest_;
  /// Of the last window.
  std::vector<Suspect> suspects_;
  int new_state_quiet_ = 0;
  Outgrowth outgrowth_;
};

}  // namespace millwatch::sensors::drift
