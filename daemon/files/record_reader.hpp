#pragma once

#include <cstdint>
#include <string_view>

#include "daemon/files/fields.hpp"
#include "daemon/files/table_shape.hpp"

namespace millwatch::files {

/// The lines of a table's data that fit its columns. Others are skipped, and counted unless they are empty.
class RecordReader {
 public:
  RecordReader(TextFile& file, const TableShape& shape);

  /// False at the end.
  bool next();
  const Fields& fields() const { return fields_; }
  Place place() const { return lines_.place(); }
  /// From 0. A broken line keeps its number, since it stands for a lost row.
  std::uint64_t index() const { return kept_ + broken_ - 1; }

  /// Takes back the current record, which is broken after all. Refuses a second header that differs from the first.
  void reject(std::string_view reason);
  /// Takes back the current record if it repeats the header or gives totals.
  bool reject_if_label();

  const Tally& skipped() const { return skipped_; }
  void refuse_if_mostly_broken() const;

 private:
  bool fits() const;
  bool repeats_header() const;
  void skip(std::string_view reason);

  const TableShape& shape_;
  LineReader lines_;
  Fields fields_;
  std::uint64_t kept_ = 0;
  std::uint64_t broken_ = 0;
  Tally skipped_;
};

}  // namespace millwatch::files
