#include "daemon/files/sensor_file.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace millwatch::files {

SensorFile::SensorFile(const std::filesystem::path& path, TableContext& context)
    : context_(context), text_(path, context.options.encoding) {
  const TableOptions& options = context.options;
  Sample sample = take_sample(text_, options.delimiter);
  shape_ = find_shape(sample, name(), context.notes);
  time_ = find_time_format(shape_, sample, options.time_column, name());
  columns_ = find_sensor_columns(shape_, sample, time_, options, name(), context.notes);
  for (const ValueColumn& value : columns_.values) {
    if (value.quality && !quality_) quality_.emplace(options.quality, shape_.columns[*value.quality].name);
  }
}

void SensorFile::bind_tags() {
  const TagList& tags = context_.tags;
  for (std::uint32_t entry = 0; entry < extents_.size(); ++entry) {
    if (tags[entry].index) extent_.add(extents_[entry]);
  }
  extents_ = std::vector<Extent>();
  std::erase_if(bindings_, [&](const Binding& binding) { return !tags[binding.entry].index; });
  for (Binding& binding : bindings_) binding.tag = *tags[binding.entry].index;
  if (is_long() ? extent_.rows == 0 : bindings_.empty()) refuse({name()}, "it holds no numbers; leave this file out");
}

std::string SensorFile::doubt_about_clashes() const {
  if (!is_long()) {
    return rises_ && !in_order_ ? "the times seem to lack AM and PM, or a part of the date; export them in full" : "";
  }
  if (columns_.spare.empty() || context_.options.tag_column != "auto") return "";
  const auto is_text = [&](std::size_t column) { return shape_.columns[column].kind == CellKind::kText; };
  const auto text = std::ranges::find_if(columns_.spare, is_text);
  const std::string& other = shape_.columns[text != columns_.spare.end() ? *text : columns_.spare[0]].name;
  const std::string& tag = shape_.columns[*columns_.tag].name;
  return fmt::format("if another column tells them apart, set tag_column to such as {}; if not, set it to {}",
                     in_quotes(other + "+" + tag), in_quotes(tag));
}

bool SensorFile::next_row(RowReader& rows) const {
  while (rows.next()) {
    if (!is_long() || !rows.fields()[*columns_.tag].empty()) return true;
    rows.records().reject("no tag");
  }
  return false;
}

bool SensorFile::read(TableBatch& batch, std::size_t most_values, bool dense) {
  if (!rows_) rows_.emplace(text_, shape_, time_, context_.rules);
  while (batch.values.size() < most_values) {
    if (!next_row(*rows_)) {
      rows_.reset();
      return false;
    }
    if (is_long()) {
      read_long(batch);
    } else if (dense) {
      read_dense(batch);
    } else {
      read_sparse(batch);
    }
  }
  return true;
}

[[gnu::always_inline]] inline double SensorFile::value_of(const Fields& fields, const ValueColumn& source,
                                                          std::uint32_t entry) {
  if (source.quality && !quality_->is_good(fields[*source.quality]))
    return context_.values.discard(fields[*source.quality]);
  const std::string_view cell = fields[source.column];
  double value = 0;
  if (parse_short_number(cell, decimal_, value)) return value;
  return context_.values.read(cell, decimal_, context_.tags[entry].name, rows_->place());
}

void SensorFile::read_long(TableBatch& batch) {
  const std::uint32_t entry = entry_of(*rows_);
  const TimePoint time = rows_->take_time(entry);
  const auto& tag = context_.tags[entry].index;
  if (!tag) return;
  batch.times.push_back(time);
  batch.tag.push_back(*tag);
  batch.values.push_back(value_of(rows_->fields(), columns_.values[0], entry));
}

void SensorFile::read_dense(TableBatch& batch) {
  batch.times.push_back(rows_->take_time());
  batch.values.resize(batch.values.size() + bindings_.size());
  const auto row = std::span(batch.values).last(bindings_.size());
  for (const auto& [source, entry, tag] : bindings_) row[tag] = value_of(rows_->fields(), source, entry);
}

void SensorFile::read_sparse(TableBatch& batch) {
  batch.times.insert(batch.times.end(), bindings_.size(), rows_->take_time());
  for (const auto& [source, entry, tag] : bindings_) {
    batch.tag.push_back(tag);
    batch.values.push_back(value_of(rows_->fields(), source, entry));
  }
}

}  // namespace millwatch::files
