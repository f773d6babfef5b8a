#include "daemon/store/event_table.hpp"

#include <SQLiteCpp/Statement.h>

#include <algorithm>

#include "daemon/store/binding.hpp"
#include "daemon/store/disk.hpp"
#include "daemon/store/errors.hpp"

namespace millwatch::store {
namespace {

/// About what a row takes beside its event.
constexpr std::uint64_t kRowBytes = 48;
/// Deleting this much takes a few milliseconds.
constexpr std::uint64_t kOverfullBytes = 256 << 10;
const std::string kSelect = "SELECT topic, sequence, recorded, body, sum FROM events ";

struct Row {
  std::string topic;
  std::int64_t sequence;
  std::int64_t recorded;
  std::string body;

  std::int64_t sum() const { return static_cast<std::int64_t>(checksum(body, checksum(topic, sequence) ^ recorded)); }
};

Row read_row(const SQLite::Statement& query, const SQLite::Database& database) {
  Row row{query.getColumn(0).getString(), query.getColumn(1).getInt64(), query.getColumn(2).getInt64(),
          query.getColumn(3).getString()};
  if (row.sum() != query.getColumn(4).getInt64()) throw Damaged(database.getFilename(), "an event has changed");
  return row;
}

}  // namespace

EventTable::EventTable(SQLite::Database& database, const Cursor& latest) : database_(&database) {
  Cursor last;
  for (SQLite::Statement query(database, kSelect + "ORDER BY topic, sequence"); query.executeStep();) {
    const Row row = read_row(query, database);
    const auto [entry, is_first] = last.try_emplace(row.topic, row.sequence);
    if (!is_first && ++entry->second != static_cast<std::uint64_t>(row.sequence)) break;
    bytes_[row.topic] += row.body.size() + kRowBytes;
    recorded_ = std::max(recorded_, row.recorded);
  }
  if (last != latest) throw Damaged(database.getFilename(), "events are missing");
}

void EventTable::add(const std::vector<v1::Event>& events, TimePoint now) {
  if (events.empty()) return;
  SQLite::Statement insert(*database_, "INSERT INTO events VALUES (?, ?, ?, ?, ?)");
  for (const v1::Event& event : events) {
    recorded_ = std::max(recorded_ + 1, to_ns(now));
    const Row row{topic_of(event), static_cast<std::int64_t>(event.sequence()), recorded_, event.SerializeAsString()};
    insert.bind(1, row.topic);
    insert.bind(2, row.sequence);
    insert.bind(3, row.recorded);
    bind_bytes(insert, 4, row.body);
    insert.bind(5, row.sum());
    insert.exec();
    insert.reset();
    bytes_[row.topic] += row.body.size() + kRowBytes;
  }
}

void EventTable::trim(const HistoryLimits& limits, TimePoint now) {
  for (const auto& [topic, bytes] : bytes_) trim(topic, limits, now);
}

void EventTable::trim_overfull(const HistoryLimits& limits, TimePoint now) {
  for (const auto& [topic, bytes] : bytes_) {
    if (bytes > kOverfullBytes && bytes - kOverfullBytes > limits.bytes) trim(topic, limits, now);
  }
}

/// The last event stays, to show that none is missing.
void EventTable::trim(const std::string& topic, const HistoryLimits& limits, TimePoint now) {
  std::uint64_t& bytes = bytes_.at(topic);
  SQLite::Statement oldest(*database_,
                           "SELECT sequence, recorded, length(body) FROM events WHERE topic = ? ORDER BY sequence");
  oldest.bind(1, topic);
  std::int64_t through = 0;
  while (oldest.executeStep()) {
    const std::uint64_t size = oldest.getColumn(2).getInt64() + kRowBytes;
    if (size >= bytes || (bytes <= limits.bytes && now - from_ns(oldest.getColumn(1).getInt64()) <= limits.age)) break;
    through = oldest.getColumn(0).getInt64();
    bytes -= size;
  }
  oldest.reset();
  SQLite::Statement remove(*database_, "DELETE FROM events WHERE topic = ? AND sequence <= ?");
  remove.bind(1, topic);
  remove.bind(2, through);
  remove.exec();
}

std::vector<StoredEvent> EventTable::after(const std::string& topic, std::uint64_t sequence, int most) const {
  SQLite::Statement query(*database_, kSelect + "WHERE topic = ? AND sequence > ? ORDER BY sequence LIMIT ?");
  query.bind(1, topic);
  query.bind(2, static_cast<std::int64_t>(std::min<std::uint64_t>(sequence, INT64_MAX)));
  query.bind(3, most);
  std::vector<StoredEvent> events;
  while (query.executeStep()) {
    const Row row = read_row(query, *database_);
    events.push_back({from_ns(row.recorded), {}});
    if (!events.back().event.ParseFromString(row.body))
      throw Damaged(database_->getFilename(), "an event is unreadable");
  }
  return events;
}

}  // namespace millwatch::store
