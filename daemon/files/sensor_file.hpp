#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "daemon/files/quality.hpp"
#include "daemon/files/row_reader.hpp"
#include "daemon/files/sensor_columns.hpp"
#include "daemon/files/step_estimate.hpp"
#include "daemon/files/tag_list.hpp"
#include "daemon/files/value_reader.hpp"

namespace millwatch::files {

/// What the files of one table have in common.
struct TableContext {
  TableOptions options;
  TimeRules rules;
  TagList tags;
  StepEstimate steps;
  ValueReader values;
  Notes notes;
  Tally skipped;
  // Rows in the hours when the clocks change.
  std::uint64_t in_repeated_hour = 0;
  std::uint64_t in_skipped_hour = 0;
};

/// The number of some rows, and the times between which they lie.
struct Extent {
  std::uint64_t rows = 0;
  TimePoint first = TimePoint::max();
  TimePoint last = TimePoint::min();

  void add(const Extent& other) {
    *this = {rows + other.rows, std::min(first, other.first), std::max(last, other.last)};
  }
};

/// One file of a SensorTable. It is read twice: survey() looks at little but the times, and read() at the values.
class SensorFile {
 public:
  /// Works out the form of the file from its start.
  SensorFile(const std::filesystem::path& path, TableContext& context);

  const std::string& name() const { return text_.name(); }
  bool is_long() const { return columns_.tag.has_value(); }
  bool timed() const { return time_.form != TimeFormat::Form::kNone; }
  bool named() const { return shape_.header_line > 0 || is_long(); }
  std::optional<DateOrder> date_order() { return find_date_order(text_, shape_, time_); }

  void survey();
  /// Follows the survey of all files and the selection of tags.
  void bind_tags();
  /// Of the rows that read() gives.
  const Extent& extent() const { return extent_; }
  bool in_order() const { return in_order_; }
  /// Why many of its rows might share a time, if that would be a misreading; else "".
  std::string doubt_about_clashes() const;
  /// In a wide file.
  std::size_t tag_count() const { return bindings_.size(); }

  /// Appends rows until the batch has `most_values`: whole rows if `dense`, else single values. False at the end.
  bool read(TableBatch& batch, std::size_t most_values, bool dense);

 private:
  class Survey;

  /// A wide file's column, and its place in the TagList.
  struct Binding {
    ValueColumn source;
    std::uint32_t entry = 0;
    std::uint32_t tag = 0;
  };

  /// Also skips the rows of a long file that name no tag.
  bool next_row(RowReader& rows) const;
  std::uint32_t entry_of(const RowReader& rows) {
    const Fields& fields = rows.fields();
    if (columns_.prefixes.empty()) return context_.tags.add_cell(fields[*columns_.tag], rows.place());
    std::string name;
    for (const std::size_t column : columns_.prefixes) name.append(fields[column]).push_back('.');
    return context_.tags.add_cell(name.append(fields[*columns_.tag]), rows.place());
  }
  double value_of(const Fields& fields, const ValueColumn& source, std::uint32_t entry);
  void read_long(TableBatch& batch);
  void read_dense(TableBatch& batch);
  void read_sparse(TableBatch& batch);

  TableContext& context_;
  TextFile text_;
  TableShape shape_;
  TimeFormat time_;
  SensorColumns columns_;
  std::optional<QualityScale> quality_;
  char decimal_ = '.';

  std::vector<Binding> bindings_;
  /// Of a long file, by entry, until it is known which entries are tags.
  std::vector<Extent> extents_;
  Extent extent_;
  bool in_order_ = true;
  bool rises_ = false;
  std::optional<RowReader> rows_;
};

}  // namespace millwatch::files
