#include "daemon/files/folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>
#include <set>

#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTableEndings = ".csv .tsv .tab .txt .dat .log";
constexpr std::string_view kImageEndings = ".png .jpg .jpeg .jfif .tif .tiff";
constexpr std::string_view kRecordingEndings = ".wav .wave .w64 .rf64 .flac .tradb";

struct Wanted {
  std::string_view noun;
  bool (*is_one)(const fs::path&);
  std::string endings;
  /// Far above real use, and far below a whole disk.
  std::size_t most_entries;
};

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

std::vector<fs::path> find_in(const fs::path& folder, const Wanted& wanted, Notes& notes) try {
  const std::string name = printable(folder.string(), 400);
  std::vector<fs::path> found;
  std::vector<std::string> others;
  std::size_t entries = 0;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (++entries > wanted.most_entries)
      refuse({name}, fmt::format("it holds over {} files; name a smaller folder", wanted.most_entries));
    if (is_hidden(*entry)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && wanted.is_one(*entry)) {
      found.push_back(*entry);
    } else if (!entry->is_directory() || entry->is_symlink()) {
      others.push_back(entry->path().lexically_relative(folder));
    }
  }
  if (found.empty()) {
    refuse({name},
           fmt::format("this folder has no file that ends in one of {}; name the files themselves", wanted.endings));
  }
  std::ranges::sort(found);
  std::ranges::sort(others);
  notes.add(name, fmt::format("Found {} in {}{}.", count_of(found.size(), wanted.noun), name,
                              others.empty() ? "" : ", and left out " + list_in_quotes(others)));
  return found;
} catch (const fs::filesystem_error& error) {
  refuse({printable(folder.string(), 400)}, "a part of this folder cannot be read: " + error.code().message());
}

/// As people count: frame9 before frame10, however many zeros lead, and whatever the letter case.
std::string natural_key(const fs::path& file) {
  constexpr std::size_t kDigits = 24;
  const std::string name = lower_case(file.string());
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::strspn(&name[at], "0123456789");
    if (digits > 0) key.append(kDigits - std::min(digits, kDigits), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key;
}

std::vector<fs::path> in_natural_order(std::vector<fs::path> files) {
  std::multimap<std::string, fs::path> ordered;
  for (const fs::path& file : files) ordered.emplace(natural_key(file), file);
  std::ranges::move(ordered | std::views::values, files.begin());
  return files;
}

}  // namespace

std::vector<fs::path> tables_in(const fs::path& folder, Notes& notes) {
  return find_in(folder, {"table", is_table, fmt::format("{}, with or without .gz", kTableEndings), 100'000}, notes);
}

bool is_image_name(const fs::path& file) {
  return file.has_extension() && is_among(lower_case(file.extension().string()), kImageEndings);
}

std::vector<fs::path> images_in(const fs::path& folder, Notes& notes) {
  return in_natural_order(find_in(folder, {"image file", is_image_name, std::string(kImageEndings), 1'000'000}, notes));
}

bool is_recording_name(const fs::path& file) {
  return file.has_extension() && is_among(lower_case(file.extension().string()), kRecordingEndings);
}

std::vector<fs::path> recordings_in(const fs::path& folder, Notes& notes) {
  return in_natural_order(
      find_in(folder, {"recording", is_recording_name, std::string(kRecordingEndings), 1'000'000}, notes));
}

bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer) {
  std::error_code unused;
  const auto way = weakly_canonical(absolute(inner)).lexically_relative(weakly_canonical(absolute(outer), unused));
  return !way.empty() && *way.begin() != "..";
}

void expect_distinct(const std::vector<std::filesystem::path>& files) {
  std::set<std::filesystem::path> taken;
  for (const std::filesystem::path& file : files) {
    if (!file.empty() && !taken.insert(weakly_canonical(absolute(file))).second)
      throw InputError(fmt::format("{} is named twice; give each table a file of its own", file.string()));
  }
}

}  // namespace millwatch::files
