#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/core/time.hpp"

namespace millwatch::files {

/// Without the jitter of a logger's clock, or the hour that a local day may lack.
Duration round_step(Duration step);

/// How far apart one meter's readings are, and when that changes for good. A gap is no change.
class Spacing {
 public:
  struct Change {
    /// The first reading that is followed at the new spacing.
    TimePoint since;
    Duration step{};
    /// That reading itself came at the old spacing.
    bool joined = false;
  };

  /// In time order. `step` is rounded, and leads on from the reading at `from`.
  void add(TimePoint from, Duration step) {
    if (step == current_) {
      run_ = 0;
      joined_ = true;
    } else {
      add_other(from, step);
    }
  }
  /// A last run may be short, since nothing follows to gainsay it.
  void finish();

  /// The first that lasted, or else the shortest. Zero without two readings.
  Duration usual() const { return first_ != Duration{} ? first_ : least_; }
  /// Whether it is unlikely to come of missing readings.
  bool steady() const { return first_ != Duration{} || least_count_ >= 3; }
  bool lasted() const { return first_ != Duration{}; }
  Duration least() const { return least_; }
  const std::vector<Change>& changes() const { return changes_; }
  /// What the reading with this stamp covers.
  Duration at(TimePoint stamp, bool ends) const;

 private:
  void add_other(TimePoint from, Duration step);
  void adopt();

  Duration first_{};
  Duration current_{};
  Duration least_{};
  std::uint32_t least_count_ = 0;
  /// Steps like the candidate's since the last like the current one.
  std::uint32_t run_ = 0;
  bool joined_ = false;
  Change candidate_;
  /// The latest steps that were all alike.
  Change latest_;
  std::uint32_t in_a_row_ = 0;
  std::vector<Change> changes_;
};

}  // namespace millwatch::files
