#pragma once

#include "pipeline/core/crew.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/meters/year.hpp"

namespace millwatch::meters {

/// Publishes `dissimilarity` each week: how far the shape of each meter's week is from those of its usual peers.
/// They are the nearest over the year before, and are chosen anew every quarter, or sooner while there is less of it.
class PeerWatch {
 public:
  PeerWatch(const Ledger& ledger, Year& year, const Crew& crew, EventLog& events)
      : ledger_(ledger), year_(year), crew_(crew), events_(events) {}

  void end_week(Hour end);
  std::optional<double> dissimilarity(int place) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(usual_, last_, chosen_at_);
  }

 private:
  void publish(Hour end);
  void choose(Hour end);

  const Ledger& ledger_;
  Year& year_;
  const Crew& crew_;
  EventLog& events_;
  /// kPeers places for each place, or -1.
  std::vector<int> usual_;
  /// By place, or NaN.
  std::vector<float> last_;
  Hour chosen_at_ = kNever;
};

}  // namespace millwatch::meters
