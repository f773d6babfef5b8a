#pragma once

#include <deque>
#include <map>

#include "millwatch/v1/control.pb.h"

namespace millwatch {

/// The latest events, in memory, for consoles that join late or fall behind. Alarms and results have a byte
/// budget of their own, so that trends cannot push them out.
class EventHistory {
 public:
  explicit EventHistory(std::size_t budget_bytes = 32 << 20) : budget_bytes_(budget_bytes) {}

  void add(const v1::Event& event);
  v1::History after(const v1::HistoryRequest& request, int most_events = 20000) const;

 private:
  struct Entry {
    std::uint64_t order;
    std::uint64_t sequence;
    std::string bytes;
  };
  using Topic = std::deque<Entry>;
  struct Budget {
    std::size_t bytes = 0;
    /// The topic of each of its events, oldest first.
    std::deque<Topic*> owners;
  };

  std::size_t budget_bytes_;
  std::map<std::string, Topic> topics_;
  Budget trends_;
  Budget others_;
  std::uint64_t added_ = 0;
};

}  // namespace millwatch
