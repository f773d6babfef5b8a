#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace millwatch::store {

/// Cuts a saved state where its own bytes say so, about every 64 KiB. What is unchanged since the last checkpoint
/// thus gives the same chunks even if it has moved, and is not written again. No kind of stream has to help.
std::vector<std::string_view> cut_into_chunks(std::string_view state);

/// Names a chunk by its content.
std::string chunk_key(std::string_view chunk);

}  // namespace millwatch::store
