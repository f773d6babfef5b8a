#pragma once

#include <filesystem>
#include <mutex>
#include <span>
#include <stop_token>

#include "daemon/store/event_table.hpp"
#include "millwatch/v1/stored.pb.h"

namespace millwatch::store {

/// Of the database, the journal, the spools and all state in them. Raise it with any change to one of those.
inline constexpr int kStoreVersion = 1;

/// A stream's SQLite file: its history, its alarms, how far it has got, and its last checkpoint.
/// One thread commits, another may put chunks ahead, and any may read events.
class Database {
 public:
  struct Change {
    v1::stored::Head head;
    const std::vector<v1::Event>& events;
    const std::optional<v1::stored::Desk>& desk;
    /// With a state, its chunks are cut from that. Else put_ahead() has filled them in.
    std::optional<v1::stored::Checkpoint> checkpoint;
    std::optional<std::string_view> state;
    /// A checkpoint applies them exactly.
    HistoryLimits limits;
    TimePoint time;
    bool synced = true;
  };

  /// Makes the file if there is none. Else it checks all of it, and throws, with nothing changed, if it is damaged
  /// or of a later version.
  explicit Database(std::filesystem::path file);
  ~Database();

  const v1::stored::Head& head() const { return head_; }
  Cursor latest() const { return {head_.latest().begin(), head_.latest().end()}; }
  v1::stored::Desk desk() const;
  const v1::stored::Checkpoint& checkpoint() const { return checkpoint_; }
  std::string state() const;
  std::vector<StoredEvent> events_after(const std::string& topic, std::uint64_t sequence, int most) const;

  /// All or nothing; synced if it says so, unless only the head has changed. Throws StorageError.
  void commit(Change change);
  /// Stores the chunks of a later checkpoint in small steps, between which another thread may commit anything but a
  /// checkpoint. It first deletes those that the present one does not need. Throws StorageError.
  void put_ahead(v1::stored::Checkpoint& checkpoint, std::string_view state, const std::stop_token& stop);
  /// Moves what is committed out of the write-ahead log, whose end SQLite would drop in silence if it were damaged.
  /// False if there is no room for that.
  bool consolidate();

 private:
  struct ChunkEdit {
    std::string key;
    /// None to delete it.
    std::optional<std::string_view> body;
  };

  void verify();
  void load(const char* name, google::protobuf::MessageLite& record) const;
  /// Fills in the checkpoint's keys, and returns the deletions and then the insertions that the table needs.
  std::vector<ChunkEdit> plan_chunks(v1::stored::Checkpoint& checkpoint, std::string_view state, bool ahead) const;
  void edit_chunks(std::span<const ChunkEdit> edits);

  std::filesystem::path file_;
  mutable std::mutex mutex_;
  std::unique_ptr<SQLite::Database> database_;
  std::optional<EventTable> events_;
  v1::stored::Head head_;
  v1::stored::DeskTotal desk_;
  v1::stored::Checkpoint checkpoint_;
};

}  // namespace millwatch::store
