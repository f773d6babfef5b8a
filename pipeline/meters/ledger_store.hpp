#pragma once

#include "pipeline/core/spools.hpp"
#include "pipeline/meters/ledger.hpp"

namespace millwatch::meters {

/// Keeps the ledger's readings in a spool for each week, so that a checkpoint writes only the days that have changed.
/// A week is written anew when half of its spool is out of date.
class LedgerStore {
 public:
  LedgerStore(Ledger& ledger, Spools& spools) : ledger_(ledger), spools_(spools) {}

  void save_changes();
  /// After the ledger and this have been restored.
  void load();

  template <class Archive>
  void serialize(Archive& archive) {
    archive(weeks_);
  }

 private:
  struct Week {
    SpoolId spool = 0;
    std::uint64_t bytes = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(spool, bytes);
    }
  };

  void save_week(Second start, const std::vector<int>& changed);

  Ledger& ledger_;
  Spools& spools_;
  /// By their start.
  std::map<Second, Week> weeks_;
};

}  // namespace millwatch::meters
