#pragma once

#include <SQLiteCpp/Statement.h>

#include <string_view>

namespace millwatch::store {

/// As a blob, and without a copy: the bytes must stay until the statement has run.
inline void bind_bytes(SQLite::Statement& statement, int index, std::string_view bytes) {
  statement.bindNoCopy(index, bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace millwatch::store
