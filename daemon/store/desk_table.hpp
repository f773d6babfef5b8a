#pragma once

#include <SQLiteCpp/Database.h>

#include "millwatch/v1/stored.pb.h"

/// A stream's alarms, a row each, so that a change costs no more among thousands. They are used inside the
/// transactions of its database, and throw Damaged and SQLite's exceptions.
namespace millwatch::store::desk_table {

inline constexpr const char* kSchema = "CREATE TABLE alarms (id BLOB PRIMARY KEY, body BLOB)";

v1::stored::Desk read(const SQLite::Database& database, const v1::stored::DeskTotal& total);
/// Other rows stay. Returns the new total.
v1::stored::DeskTotal write(SQLite::Database& database, const v1::stored::Desk& changes, v1::stored::DeskTotal total);

}  // namespace millwatch::store::desk_table
