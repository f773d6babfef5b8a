#pragma once

#include <SQLiteCpp/Database.h>

#include "pipeline/core/event_log.hpp"

namespace millwatch::store {

struct StoredEvent {
  /// By the clock, and later than for the stream's event before.
  TimePoint recorded;
  v1::Event event;
};

/// Each topic keeps within both.
struct HistoryLimits {
  std::uint64_t bytes = UINT64_MAX;
  Duration age = std::chrono::years{100};
};

/// A stream's history, inside the transactions of its database. Throws Damaged, and SQLite's exceptions.
class EventTable {
 public:
  static constexpr const char* kSchema =
      "CREATE TABLE events (topic TEXT, sequence INTEGER, recorded INTEGER, body BLOB, sum INTEGER,"
      " PRIMARY KEY (topic, sequence)) WITHOUT ROWID";

  /// Checks that each topic's events are sound, and run without a gap up to the latest.
  EventTable(SQLite::Database& database, const Cursor& latest);

  void add(const std::vector<v1::Event>& events, TimePoint now);
  void trim(const HistoryLimits& limits, TimePoint now);
  /// Only the topics that are well past the size. A little at a time, no alarm has long to wait for it.
  void trim_overfull(const HistoryLimits& limits, TimePoint now);
  std::vector<StoredEvent> after(const std::string& topic, std::uint64_t sequence, int most) const;

 private:
  void trim(const std::string& topic, const HistoryLimits& limits, TimePoint now);

  SQLite::Database* database_;
  std::map<std::string, std::uint64_t> bytes_;
  std::int64_t recorded_ = 0;
};

}  // namespace millwatch::store
