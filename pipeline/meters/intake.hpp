#pragma once

#include "pipeline/core/crew.hpp"
#include "pipeline/meters/batch.hpp"
#include "pipeline/meters/jumps.hpp"
#include "pipeline/meters/ledger.hpp"

namespace millwatch::meters {

/// Puts messages in the ledger, and keeps out the times that cannot be right.
///
/// One wrong date would leave every meter silent, or slide the year away. So a reading from well after all others
/// waits, until they catch up or enough readings have made the jump with it (docs/meters.md).
class Intake {
 public:
  Intake(const MeterConfig& config, Ledger& ledger, const Crew& crew, RowCounts& counts)
      : config_(config), ledger_(ledger), crew_(crew), counts_(counts) {}

  /// Throws Refused, having changed nothing.
  void push(const Message& message);
  /// Asks less of a jump, and lets all that waits count towards it, not only what has come since time last moved on.
  void settle(Jumps::Feed feed);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(waiting_, jumps_);
  }

 private:
  struct Waiting {
    int place = 0;
    Reading reading;
    /// 1 for the first of a row.
    std::uint8_t rows = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(place, reading, rows);
    }
  };

  class Taking;

  std::vector<int> places_of(const Batch& batch);
  bool is_in_reach(Second start) const;
  Second leeway() const;
  void move_on(Second start, Second end);
  /// Takes what has waited, up to this start and then as far as is in reach.
  void release(Second confirmed = kNever);

  const MeterConfig& config_;
  Ledger& ledger_;
  const Crew& crew_;
  RowCounts& counts_;
  /// By start.
  std::multimap<Second, Waiting> waiting_;
  /// Of those that have come since time last moved on.
  Jumps jumps_;
};

}  // namespace millwatch::meters
