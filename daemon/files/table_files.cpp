#include "daemon/files/table_files.hpp"

#include <fmt/format.h>

#include "daemon/files/folders.hpp"

namespace millwatch::files {
namespace {

/// A logger leaves an empty file for a day on which it was off.
void open_folder(const std::filesystem::path& folder, Notes& notes,
                 const std::function<void(const std::filesystem::path&)>& open) {
  const std::vector<std::filesystem::path> tables = tables_in(folder, notes);
  std::vector<std::string> empty;
  for (const auto& path : tables) {
    try {
      open(path);
    } catch (const NoRows&) {
      empty.push_back(path.lexically_relative(folder));
      if (empty.size() == tables.size()) throw;
    }
  }
  if (!empty.empty()) notes.add(fmt::format("Left out for having no rows: {}.", list_in_quotes(empty)));
}

}  // namespace

void open_tables(const std::vector<std::filesystem::path>& paths, Notes& notes,
                 const std::function<void(const std::filesystem::path&)>& open) {
  if (paths.empty()) throw InputError("no file to read; name one, or - for standard input");
  for (const auto& path : paths) {
    std::error_code reported_on_opening;
    if (path != "-" && is_directory(path, reported_on_opening)) {
      open_folder(path, notes, open);
    } else {
      open(path);
    }
  }
}

void refuse_untimed_among_others(std::string_view file) {
  refuse({file},
         "it has no column of times, so its rows would overlap those of the other files; give "
         "one such file at a time, or join them first");
}

void note_untimed(Duration interval, Notes& notes) {
  notes.add(fmt::format("There is no time column, so rows were put {} apart (interval) from 1970-01-01.",
                        format_duration(interval)));
}

void note_skipped(const Tally& lines, Notes& notes) {
  if (lines.count() > 0) notes.add(fmt::format("Skipped {}: {}.", count_of(lines.count(), "line"), lines.examples()));
}

void note_reading(const RowReader& rows, const TimeFormat& format, TimePoint time, Notes& notes) {
  const auto stamp = parse_stamp(rows.fields()[format.column]);
  if (format.form == TimeFormat::Form::kText && (!stamp || (!stamp->order_open && !stamp->short_year))) return;
  notes.add("reading", fmt::format("The time {} at {} was read as {}, and others likewise.", in_quotes(rows.written()),
                                   rows.place().text(), format_time(time)));
}

}  // namespace millwatch::files
