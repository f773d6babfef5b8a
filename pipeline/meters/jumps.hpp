#pragma once

#include "pipeline/meters/ledger.hpp"

namespace millwatch::meters {

/// Weighs whether readings from well after all others have wrong dates, or come after a real gap. Only those that
/// follow on from each other speak for each other.
class Jumps {
 public:
  /// The less is still to come, the less is asked of a jump.
  enum Feed { kFlowing, kPaused, kEnded };

  /// Returns where this reading's jump starts if that is now confirmed, and otherwise kNever.
  Second witness(const Ledger& ledger, int place, const Reading& reading);
  /// Its start, or kNever.
  Second first_confirmed(const Ledger& ledger, Feed feed) const;
  void clear() { jumps_.clear(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(jumps_, fleet_);
  }

 private:
  struct Jump {
    std::set<int> meters;
    /// The earliest, the latest, and one more.
    std::set<Second> starts;
    /// A reading that starts by then follows on.
    Second reach = kNever;
    /// One of them keeps the pace of its meter.
    bool due = false;

    void add_start(Second start);
    void absorb(Jump other);

    template <class Archive>
    void serialize(Archive& archive) {
      archive(meters, starts, reach, due);
    }
  };

  bool is_confirmed(const Ledger& ledger, const Jump& jump, Feed feed) const;

  /// By earliest start.
  std::map<Second, Jump> jumps_;
  /// The meters that were heard of in the last week.
  std::size_t fleet_ = 0;
};

}  // namespace millwatch::meters
