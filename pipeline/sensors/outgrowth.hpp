#pragma once

#include <deque>

#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// Notices that the plant has left its baseline, and says so once, as BASELINE_OUTGROWN. From then on it takes in
/// the findings that a season or a new way of running could explain, until there have been none for a long while.
class Outgrowth {
 public:
  /// Each stage has its own: with its alarm's key, a sentence on what it still does, and the most alarms in 90 days.
  Outgrowth(const StageContext& context, std::string key, std::string meanwhile, std::size_t most = SIZE_MAX)
      : context_(context), key_(std::move(key)), meanwhile_(std::move(meanwhile)), most_(most) {}

  bool active() const;
  /// Is asked before such a finding is raised. If it returns false, it has counted the alarm.
  bool absorbs(TimePoint time, const Finding& finding);
  /// Ends each hop. The flags say whether any of the stage's alarms stands, and whether one for a new state does.
  void advance(TimePoint time, bool lit, bool in_new_state);
  /// A state has been accepted, which may be all that the baseline lacked. If not, the alarm will come back.
  void forgive_new_states(TimePoint time);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hop_, raised_, lit_since_, new_state_since_, last_absorbed_, last_told_, told_, untold_);
  }

 private:
  struct Raised {
    std::int64_t hop = 0;
    std::string tag;
    bool new_state = false;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(hop, tag, new_state);
    }
  };

  /// In hops: that many windows, and at least as many days. A plant does not outgrow anything in an afternoon.
  std::int64_t periods(std::int64_t count) const;
  bool too_many_alarms() const;
  void raise(TimePoint time);
  Finding news();

  const StageContext& context_;
  std::string key_;
  std::string meanwhile_;
  std::size_t most_;
  /// Counts the hops that were judged. All times below are in these.
  std::int64_t hop_ = 0;
  std::deque<Raised> raised_;
  std::int64_t lit_since_ = 0;
  std::int64_t new_state_since_ = 0;
  std::int64_t last_absorbed_ = 0;
  std::int64_t last_told_ = 0;
  /// The tags that the alarm names, and those that it has yet to.
  std::vector<std::string> told_;
  std::vector<std::string> untold_;
};

}  // namespace millwatch::sensors
