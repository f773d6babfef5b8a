#pragma once

#include "daemon/store/event_table.hpp"
#include "millwatch/v1/control.pb.h"

namespace millwatch {

/// Up to `most` of a topic's events after this one.
struct Stretch {
  std::string topic;
  std::uint64_t after = 0;
  int most = 0;
};

/// The alarms and the stored events of one daemon, or of a whole cluster. Every method may be called from any thread.
class Records {
 public:
  virtual ~Records() = default;

  /// The last event of each current alarm.
  virtual std::vector<v1::Event> alarms() const = 0;
  /// Grows whenever those change, or anything else enters the history that operators read.
  virtual std::uint64_t alarm_revision() const = 0;
  /// With those that have been removed, but can still be caught up on.
  virtual std::vector<std::string> streams() const = 0;
  virtual Cursor latest() const = 0;
  /// In order within each topic. A topic of an unknown stream has none.
  virtual std::vector<store::StoredEvent> stored_in(const std::vector<Stretch>& stretches) const = 0;
  /// A sentence on each part that cannot be read now.
  virtual std::vector<std::string> troubles() const { return {}; }

  std::vector<store::StoredEvent> stored(const std::string& topic, std::uint64_t after, int most) const {
    return stored_in({{topic, after, most}});
  }
  /// One page.
  v1::History history(const v1::HistoryRequest& request) const;
};

}  // namespace millwatch
