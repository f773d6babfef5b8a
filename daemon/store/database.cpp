#include "daemon/store/database.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include <set>
#include <thread>

#include "daemon/runtime/clock.hpp"
#include "daemon/store/binding.hpp"
#include "daemon/store/chunks.hpp"
#include "daemon/store/desk_table.hpp"
#include "daemon/store/disk.hpp"
#include "daemon/store/disk_turns.hpp"
#include "daemon/store/errors.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::store {
namespace {

/// "MLLW".
constexpr int kApplicationId = 0x4D4C4C57;
/// About a megabyte, which is all that an alarm's commit may have to wait for.
constexpr std::size_t kChunksInStep = 16;
/// The lock is not fair, and a commit that waits must get it.
constexpr std::chrono::microseconds kPauseInStep{300};

std::int64_t sum_of(std::string_view name, std::string_view body) {
  return static_cast<std::int64_t>(checksum(body, checksum(name)));
}

void put(SQLite::Database& database, const char* name, const google::protobuf::MessageLite& record) {
  const std::string body = record.SerializeAsString();
  SQLite::Statement insert(database, "INSERT OR REPLACE INTO records VALUES (?, ?, ?)");
  insert.bind(1, name);
  bind_bytes(insert, 2, body);
  insert.bind(3, sum_of(name, body));
  insert.exec();
}

/// Under another name first, so that a file that has the real one is never half made.
void create(const std::filesystem::path& file) try {
  const std::filesystem::path draft = file.string() + ".new";
  std::filesystem::remove(draft);
  {
    SQLite::Database database(draft.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    database.exec(
        fmt::format("PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
                    "PRAGMA application_id = {}; PRAGMA user_version = {};"
                    "CREATE TABLE records (name TEXT PRIMARY KEY, body BLOB, sum INTEGER);"
                    "CREATE TABLE chunks (key BLOB PRIMARY KEY, body BLOB); {}; {}",
                    kApplicationId, kStoreVersion, EventTable::kSchema, desk_table::kSchema));
    v1::stored::Checkpoint first;
    first.set_store(new_run_id());
    put(database, "checkpoint", first);
    put(database, "head", v1::stored::Head());
    put(database, "desk", v1::stored::DeskTotal());
    database.exec("COMMIT; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL");
  }
  std::filesystem::rename(draft, file);
  sync_name(file);
} catch (const SQLite::Exception& error) {
  throw StorageError(file, error.what());
}

bool is_storage_trouble(const SQLite::Exception& error) {
  const int code = error.getErrorCode() & 0xFF;
  return code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN || code == SQLITE_READONLY ||
         code == SQLITE_BUSY;
}

/// Turns SQLite's errors into ours.
template <class Work>
auto guarded(const std::filesystem::path& file, Work work) try {
  return work();
} catch (const SQLite::Exception& error) {
  if (is_storage_trouble(error)) throw StorageError(file, error.what());
  throw Damaged(file, printable(error.what()));
}

}  // namespace

Database::Database(std::filesystem::path file) : file_(std::move(file)) {
  if (!std::filesystem::exists(file_)) create(file_);
  // SQLite would take it for a new database, and delete the log beside it.
  if (std::filesystem::is_empty(file_)) throw Damaged(file_, "it is empty");
  guarded(file_, [&] {
    database_ = std::make_unique<SQLite::Database>(file_.string(), SQLite::OPEN_READWRITE);
    sqlite3_db_config(database_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // Exclusive, as that needs no shared memory, which a full disk could not back.
    // Debian's build would also write zeros over each deleted chunk.
    database_->exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON; PRAGMA secure_delete = OFF");
    verify();
  });
}

Database::~Database() = default;

void Database::verify() {
  const auto pragma = [&](const std::string& name) { return database_->execAndGet("PRAGMA " + name).getString(); };
  if (pragma("application_id") != std::to_string(kApplicationId)) throw Damaged(file_, "it is no millwatch store");
  if (const int version = std::stoi(pragma("user_version")); version > kStoreVersion) {
    throw std::runtime_error(
        fmt::format("{} is from a later millwatch: it has version {} of the store, and this one "
                    "reads up to {}. It has been left as it is. Upgrade, or put a backup in place",
                    file_.string(), version, kStoreVersion));
  } else if (version < 1) {
    throw Damaged(file_, "it has no version");
  }
  if (const std::string fault = pragma("integrity_check(1)"); fault != "ok") {
    throw Damaged(file_, printable(fault.substr(fault.rfind('\n') + 1)));
  }
  load("head", head_);
  load("desk", desk_);
  load("checkpoint", checkpoint_);
  events_.emplace(*database_, latest());
  desk();
  state();
}

void Database::load(const char* name, google::protobuf::MessageLite& record) const {
  SQLite::Statement query(*database_, "SELECT body, sum FROM records WHERE name = ?");
  query.bind(1, name);
  if (query.executeStep()) {
    const std::string body = query.getColumn(0).getString();
    if (sum_of(name, body) == query.getColumn(1).getInt64() && record.ParseFromString(body)) return;
  }
  throw Damaged(file_, fmt::format("its {} record is missing or has changed", name));
}

v1::stored::Desk Database::desk() const {
  const std::lock_guard lock(mutex_);
  return guarded(file_, [&] { return desk_table::read(*database_, desk_); });
}

std::string Database::state() const {
  const std::lock_guard lock(mutex_);
  return guarded(file_, [&] {
    std::string state;
    SQLite::Statement query(*database_, "SELECT body FROM chunks WHERE key = ?");
    for (const std::string& key : checkpoint_.chunks()) {
      bind_bytes(query, 1, key);
      const std::string chunk = query.executeStep() ? query.getColumn(0).getString() : "";
      if (chunk_key(chunk) != key) throw Damaged(file_, "a part of the checkpoint is missing or has changed");
      state += chunk;
      query.reset();
    }
    return state;
  });
}

std::vector<StoredEvent> Database::events_after(const std::string& topic, std::uint64_t sequence, int most) const {
  const std::lock_guard lock(mutex_);
  return guarded(file_, [&] { return events_->after(topic, sequence, most); });
}

void Database::commit(Change change) {
  const std::vector<ChunkEdit> edits =
      change.state ? plan_chunks(change.checkpoint.value(), *change.state, false) : std::vector<ChunkEdit>();
  const std::lock_guard lock(mutex_);
  EventTable events = *events_;
  v1::stored::DeskTotal desk = desk_;
  guarded(file_, [&] {
    const bool told = !change.events.empty() || change.desk || change.checkpoint;
    database_->exec(fmt::format("PRAGMA synchronous = {}", !change.synced ? "OFF" : told ? "FULL" : "NORMAL"));
    SQLite::Transaction transaction(*database_);
    put(*database_, "head", change.head);
    events.add(change.events, change.time);
    events.trim_overfull(change.limits, change.time);
    if (change.desk) put(*database_, "desk", desk = desk_table::write(*database_, *change.desk, desk));
    if (change.checkpoint) {
      edit_chunks(edits);
      put(*database_, "checkpoint", *change.checkpoint);
      events.trim(change.limits, change.time);
      database_->exec("PRAGMA incremental_vacuum");
    }
    transaction.commit();
  });
  events_ = std::move(events);
  head_ = std::move(change.head);
  desk_ = std::move(desk);
  if (change.checkpoint) checkpoint_ = std::move(*change.checkpoint);
}

void Database::put_ahead(v1::stored::Checkpoint& checkpoint, std::string_view state, const std::stop_token& stop) {
  const std::vector<ChunkEdit> edits = plan_chunks(checkpoint, state, true);
  const auto in_turn = [&](const auto& work) {
    std::this_thread::sleep_for(kPauseInStep);
    DiskTurns::shared().give_way();
    const std::lock_guard lock(mutex_);
    guarded(file_, work);
  };
  for (std::size_t done = 0; done < edits.size() && !stop.stop_requested(); done += kChunksInStep) {
    const auto step = std::span(edits).subspan(done, std::min(kChunksInStep, edits.size() - done));
    in_turn([&] {
      database_->exec("PRAGMA synchronous = NORMAL");
      SQLite::Transaction transaction(*database_);
      edit_chunks(step);
      transaction.commit();
    });
    // Or the log would grow until some commit had to move all of it.
    if (step.back().body) in_turn([&] { database_->exec("PRAGMA wal_checkpoint"); });
  }
}

std::vector<Database::ChunkEdit> Database::plan_chunks(v1::stored::Checkpoint& checkpoint, std::string_view state,
                                                       bool ahead) const {
  std::map<std::string, std::string_view> wanted;
  for (const std::string_view chunk : cut_into_chunks(state))
    wanted[*checkpoint.add_chunks() = chunk_key(chunk)] = chunk;
  const std::lock_guard lock(mutex_);
  // Only these were checked at the start, so no others are used again.
  const std::set present(checkpoint_.chunks().begin(), checkpoint_.chunks().end());
  std::vector<ChunkEdit> edits;
  guarded(file_, [&] {
    for (SQLite::Statement query(*database_, "SELECT key FROM chunks"); query.executeStep();) {
      std::string key = query.getColumn(0).getString();
      const bool stays = present.contains(key) && (wanted.erase(key) > 0 || ahead);
      if (!stays) edits.push_back({std::move(key)});
    }
  });
  for (const auto& [key, chunk] : wanted) edits.push_back({key, chunk});
  return edits;
}

void Database::edit_chunks(std::span<const ChunkEdit> edits) {
  SQLite::Statement remove(*database_, "DELETE FROM chunks WHERE key = ?");
  SQLite::Statement insert(*database_, "INSERT INTO chunks VALUES (?, ?)");
  for (const auto& [key, body] : edits) {
    SQLite::Statement& statement = body ? insert : remove;
    bind_bytes(statement, 1, key);
    if (body) bind_bytes(statement, 2, *body);
    statement.exec();
    statement.reset();
  }
}

bool Database::consolidate() {
  const std::lock_guard lock(mutex_);
  return sqlite3_wal_checkpoint_v2(database_->getHandle(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr) ==
         SQLITE_OK;
}

}  // namespace millwatch::store
