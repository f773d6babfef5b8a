#include "daemon/files/folders.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTableEndings = ".csv .tsv .tab .txt .dat .log";
/// Far more than a century of daily files, and far fewer than a whole disk.
constexpr std::size_t kMostEntries = 100'000;

bool is_table(const fs::path& file) {
  fs::path name = lower_case(file.filename().string());
  if (name.extension() == ".gz") name = name.stem();
  return name.has_extension() && is_among(name.extension().string(), kTableEndings) &&
         !is_among(name.stem().string(), "readme license licence notes");
}

/// The lock files of office programs are hidden only on Windows.
bool is_hidden(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with("~$") || name == "__MACOSX";
}

}  // namespace

std::vector<fs::path> tables_in(const fs::path& folder, Notes& notes) try {
  const std::string name = printable(folder.string(), 400);
  std::vector<fs::path> tables;
  std::vector<std::string> others;
  std::size_t entries = 0;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (++entries > kMostEntries)
      refuse({name}, fmt::format("it holds over {} files; name a smaller folder", kMostEntries));
    if (is_hidden(*entry)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && is_table(*entry)) {
      tables.push_back(*entry);
    } else if (!entry->is_directory() || entry->is_symlink()) {
      others.push_back(entry->path().lexically_relative(folder));
    }
  }
  if (tables.empty()) {
    refuse({name}, fmt::format("this folder has no file that ends in one of {}, with or without .gz; name the files "
                               "themselves",
                               kTableEndings));
  }
  std::ranges::sort(tables);
  std::ranges::sort(others);
  notes.add(name, fmt::format("Found {} in {}{}.", count_of(tables.size(), "table"), name,
                              others.empty() ? "" : ", and left out " + list_in_quotes(others)));
  return tables;
} catch (const fs::filesystem_error& error) {
  refuse({printable(folder.string(), 400)}, "a part of this folder cannot be read: " + error.code().message());
}

}  // namespace millwatch::files
