#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "daemon/files/row_reader.hpp"

/// What tables of sensors and of meters do and say alike.
namespace millwatch::files {

/// Calls `open` for each file, and each table in a folder. Those in a folder may throw NoRows, and are then noted.
void open_tables(const std::vector<std::filesystem::path>& paths, Notes& notes,
                 const std::function<void(const std::filesystem::path&)>& open);

[[noreturn]] void refuse_untimed_among_others(std::string_view file);
void note_untimed(Duration interval, Notes& notes);
void note_skipped(const Tally& lines, Notes& notes);
/// Shows how the row's time was understood, unless it begins with the year and so leaves no doubt.
void note_reading(const RowReader& rows, const TimeFormat& format, TimePoint time, Notes& notes);

}  // namespace millwatch::files
