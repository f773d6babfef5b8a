#include "daemon/store/desk_table.hpp"

#include <SQLiteCpp/Statement.h>

#include "daemon/store/binding.hpp"
#include "daemon/store/disk.hpp"
#include "daemon/store/errors.hpp"
#include "pipeline/alarms/alarm_desk.hpp"

namespace millwatch::store::desk_table {
namespace {

/// A row that is not there has no body.
std::uint64_t sum_of(const std::string& id, const std::string& body) {
  return body.empty() ? 0 : checksum(body, checksum(id));
}

}  // namespace

v1::stored::Desk read(const SQLite::Database& database, const v1::stored::DeskTotal& total) {
  v1::stored::Desk desk;
  desk.set_raised(total.raised());
  std::uint64_t sum = 0;
  bool readable = true;
  for (SQLite::Statement query(database, "SELECT id, body FROM alarms ORDER BY id"); query.executeStep();) {
    const std::string body = query.getColumn(1).getString();
    sum += sum_of(query.getColumn(0).getString(), body);
    readable &= desk.add_entries()->ParseFromString(body);
  }
  if (!readable || sum != total.sum()) throw Damaged(database.getFilename(), "an alarm is missing or has changed");
  return desk;
}

v1::stored::DeskTotal write(SQLite::Database& database, const v1::stored::Desk& changes, v1::stored::DeskTotal total) {
  std::map<std::string, std::string> bodies;
  for (const std::string& id : changes.gone()) bodies[id];
  for (const auto& entry : changes.entries()) bodies[id_of(entry)] = entry.SerializeAsString();

  SQLite::Statement find(database, "SELECT body FROM alarms WHERE id = ?");
  SQLite::Statement remove(database, "DELETE FROM alarms WHERE id = ?");
  SQLite::Statement put(database, "INSERT INTO alarms VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body");
  for (const auto& [id, body] : bodies) {
    bind_bytes(find, 1, id);
    const std::string before = find.executeStep() ? find.getColumn(0).getString() : "";
    find.reset();
    if (body == before) continue;
    SQLite::Statement& edit = body.empty() ? remove : put;
    bind_bytes(edit, 1, id);
    if (!body.empty()) bind_bytes(edit, 2, body);
    edit.exec();
    edit.reset();
    total.set_sum(total.sum() + sum_of(id, body) - sum_of(id, before));
  }
  total.set_raised(changes.raised());
  return total;
}

}  // namespace millwatch::store::desk_table
