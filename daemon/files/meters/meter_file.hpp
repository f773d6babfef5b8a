#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "daemon/files/meters/meter_options.hpp"
#include "daemon/files/meters/reading_store.hpp"
#include "daemon/files/meters/series_list.hpp"
#include "daemon/files/meters/stamp_watch.hpp"
#include "daemon/files/row_reader.hpp"
#include "daemon/files/value_reader.hpp"

namespace millwatch::files {

/// What the files of one MeterTable have in common.
struct MeterContext {
  MeterOptions options;
  TimeRules rules;
  SeriesList series;
  ReadingStore store;
  StampWatch stamps;
  ValueReader values;
  Notes notes;
  Tally skipped;
  /// Readings at clock times that do not exist.
  Tally in_skipped_hour;
  std::uint64_t in_repeated_hour = 0;
  std::uint64_t estimates = 0;
  bool used_meter_name = false;
};

/// One file, of any layout. The places of its series refer to it.
class MeterFile {
 public:
  virtual ~MeterFile() = default;

  virtual const std::string& name() const = 0;
  virtual bool timed() const { return true; }
  virtual std::optional<DateOrder> date_order() { return std::nullopt; }
  /// Adds its series and readings to the context.
  virtual void read() = 0;
};

/// Null, with `text` left as it was, unless it is NEM12 or NEM13.
std::unique_ptr<MeterFile> open_nem_file(TextFile& text, MeterContext& context);
/// A wide or long table, or one with a day to a row.
std::unique_ptr<MeterFile> open_table_file(TextFile text, MeterContext& context);

}  // namespace millwatch::files
