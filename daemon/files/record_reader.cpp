#include "daemon/files/record_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/headings.hpp"
#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {

RecordReader::RecordReader(TextFile& file, const TableShape& shape)
    : shape_(shape), lines_(file), fields_(shape.delimiter) {}

bool RecordReader::next() {
  while (lines_.next()) {
    if (place().line < shape_.first_row_line) continue;
    fields_.split(lines_);
    if (fields_.empty_from(0)) continue;
    ++kept_;
    if (fields_.noisy()) {
      reject("binary noise");
    } else if (!fits() && !shape_.ragged) {
      reject(fmt::format("{} instead of {}", count_of(fields_.size(), "field"), shape_.usual_fields));
    } else {
      return true;
    }
  }
  return false;
}

inline bool RecordReader::fits() const {
  if (!fields_.empty_from(shape_.columns.size())) return false;
  if (fields_.size() == shape_.usual_fields) return true;
  // Trailing delimiters may come and go, provided that the last value is in its place and no other has been lost.
  return !fields_[shape_.needed_fields - 1].empty() && fields_.empty_from(shape_.needed_fields);
}

void RecordReader::reject(std::string_view reason) {
  if (reject_if_label()) return;
  --kept_;
  ++broken_;
  skip(reason);
}

bool RecordReader::reject_if_label() {
  if (is_digit(fields_[0].empty() ? ' ' : fields_[0][0]) || parse_plain_number(fields_[0], '.')) return false;
  const bool header = repeats_header();
  if (!header && !is_summary_label(fields_[0])) return false;
  --kept_;
  skip(header ? "the header again" : "a row of totals");
  return true;
}

bool RecordReader::repeats_header() const {
  if (shape_.header_line == 0) return false;
  constexpr std::size_t kHeadingsLookedUp = 16;  // an outage can fill many wide rows with words
  bool same = true;
  std::size_t headings = 0;
  for (std::size_t i = 0; i < std::max(fields_.size(), shape_.columns.size()); ++i) {
    if (kind_of(fields_[i]) > CellKind::kText) return false;
    const bool named = i < shape_.columns.size() && shape_.columns[i].named;
    same = same && fields_[i] == (named ? shape_.columns[i].name : "");
    const bool known = i < kHeadingsLookedUp && std::ranges::count(shape_.columns, fields_[i], &Column::name) > 0;
    if (known) headings += is_time_heading(fields_[i]) ? 2 : 1;
  }
  if (!same && headings >= 2 && fields_.size() >= 2) {
    refuse(place(), "a second table begins here, with other columns than the first; put each in a file of its own");
  }
  return same;
}

void RecordReader::skip(std::string_view reason) {
  skipped_.add([&] { return fmt::format("{} ({})", place().text(), reason); });
}

void RecordReader::refuse_if_mostly_broken() const {
  if (broken_ > 0 && broken_ >= kept_) {
    refuse({place().file}, fmt::format("{} of {} are broken, so it is probably not read as it was meant; check "
                                       "delimiter, time_column and date_order against {}",
                                       broken_, count_of(kept_ + broken_, "line"), skipped_.examples()));
  }
  if (kept_ == 0) refuse({place().file}, "there are no rows of data below the header");
}

}  // namespace millwatch::files
