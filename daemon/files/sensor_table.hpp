#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/core/time.hpp"

namespace millwatch::files {

/// The stream settings of the same names. "auto" decides from the file, and refuses one that is ambiguous.
struct TableOptions {
  /// Of times without an offset.
  std::string zone = "UTC";
  /// auto, day_first or month_first.
  std::string date_order = "auto";
  /// auto, point or comma.
  std::string decimal = "auto";
  /// auto, comma, semicolon, tab, bar or blank.
  std::string delimiter = "auto";
  /// auto, wide or long.
  std::string layout = "auto";
  /// auto, none, or a column's name or number.
  std::string time_column = "auto";
  /// Any name that iconv knows.
  std::string encoding = "UTF-8";
  /// The spacing of rows in a table without times.
  Duration interval = std::chrono::minutes{1};
  /// How quality columns are read: auto, opc_da, opc_ua, ignore, or the one code or word that means good.
  std::string quality = "auto";
  /// auto, or the headings of the columns that together name a long table's tags, joined by "+".
  std::string tag_column = "auto";
};

/// Throws InputError for a setting that no file could be read with, such as an unknown zone or encoding.
void check_options(const TableOptions& options);

struct TableSurvey {
  /// In order of first appearance.
  std::vector<std::string> tags;
  /// One per tag; empty where unknown.
  std::vector<std::string> units;
  /// False if the columns have no header, and are called 1, 2, ...
  bool named = true;
  bool timed = true;
  /// Lines of data.
  std::uint64_t rows = 0;
  TimePoint first;
  TimePoint last;
  /// The usual time from one of a tag's values to its next.
  Duration step{};
};

/// A piece of the table. Missing and bad values are NaN.
struct TableBatch {
  std::vector<TimePoint> times;
  /// Empty if `values` holds one whole row of survey().tags per time; else each time has one value, of this tag.
  std::vector<std::uint32_t> tag;
  std::vector<double> values;
};

/// Historian exports, wide or long, read as one table in time order and in bounded memory (docs/files.md).
/// Throws InputError, naming the file, the line and the setting that would help.
class SensorTable {
 public:
  SensorTable(const std::vector<std::filesystem::path>& files, const TableOptions& options);
  ~SensorTable();

  const TableSurvey& survey() const;
  /// Fills the batch with about `most_values` values, and at least one row. False at the end.
  bool next(TableBatch& batch, std::size_t most_values);
  /// What the user should know of the reading so far, a sentence each: what was assumed, skipped or not a number.
  std::vector<std::string> notes() const;

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace millwatch::files
