#pragma once

#include <filesystem>
#include <vector>

#include "daemon/files/wording.hpp"

namespace millwatch::files {

/// The tables in a folder and in those below it, by name. Other files are noted, and hidden ones ignored.
/// Throws InputError if there are none.
std::vector<std::filesystem::path> tables_in(const std::filesystem::path& folder, Notes& notes);
/// The same for images, with the numbers in their names in rising order.
std::vector<std::filesystem::path> images_in(const std::filesystem::path& folder, Notes& notes);
bool is_image_name(const std::filesystem::path& file);
/// And for WAV, FLAC and .tradb files.
std::vector<std::filesystem::path> recordings_in(const std::filesystem::path& folder, Notes& notes);
bool is_recording_name(const std::filesystem::path& file);

/// Whether the one is the other or lies in it, by whatever links they are reached. Neither need exist.
bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer);
/// Of the files that a command is to write. Throws InputError.
void expect_distinct(const std::vector<std::filesystem::path>& files);

}  // namespace millwatch::files
