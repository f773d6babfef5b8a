#pragma once

#include <chrono>
#include <filesystem>
#include <vector>

#include "daemon/files/sensor_table.hpp"

namespace millwatch::files {

/// The dates in a file, in order and each once. Two dates on a line are a range, with both ends. Throws InputError.
std::vector<std::chrono::sys_days> read_holidays(const std::filesystem::path& path, const TableOptions& options);

}  // namespace millwatch::files
