#pragma once

#include "daemon/publish/metrics.hpp"
#include "millwatch/v1/views.pb.h"

namespace millwatch::web {

/// The current alarms as of one moment, and what they add up to.
struct AlarmList {
  explicit AlarmList(std::vector<v1::Event> current = {});

  struct Tally {
    /// Only its figures on alarms are set.
    v1::Overview::Stream counts;
    bool silent = false;
    bool not_monitoring = false;
  };

  /// What needs an operator most comes first.
  std::vector<v1::Event> events;
  /// By stream.
  std::map<std::string, Tally> tallies;
};

v1::Overview overview_of(const Snapshot& vitals, const AlarmList& alarms, const Publisher& publisher);

}  // namespace millwatch::web
