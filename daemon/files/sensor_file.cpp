#include "daemon/files/sensor_file.hpp"

#include <algorithm>

namespace millwatch::files {

SensorFile::SensorFile(const std::filesystem::path& path, TableContext& context)
    : context_(context), text_(path, context.options.encoding) {
  const TableOptions& options = context.options;
  Sample sample = take_sample(text_, options.delimiter);
  shape_ = find_shape(sample, name(), context.notes);
  time_ = find_time_format(shape_, sample, options.time_column, name());
  columns_ = find_sensor_columns(shape_, sample, time_, options, name(), context.notes);
  if (columns_.quality) quality_.emplace(options.quality, shape_.columns[*columns_.quality].name);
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

std::optional<std::uint32_t> SensorFile::entry_of(RowReader& rows) {
  const std::string_view cell = rows.fields()[*columns_.tag];
  if (!cell.empty()) return context_.tags.add_cell(cell, rows.place());
  rows.records().reject("no tag");
  return std::nullopt;
}

bool SensorFile::read(TableBatch& batch, std::size_t most_values, bool dense) {
  if (!rows_) rows_.emplace(text_, shape_, time_, context_.rules);
  while (batch.values.size() < most_values) {
    if (!rows_->next()) {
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

void SensorFile::read_long(TableBatch& batch) {
  const auto entry = entry_of(*rows_);
  if (!entry) return;
  const TimePoint time = rows_->take_time(*entry);
  const TagList::Entry& tag = context_.tags[*entry];
  if (!tag.index) return;

  const Fields& fields = rows_->fields();
  const bool good = !quality_ || quality_->is_good(fields[*columns_.quality]);
  batch.times.push_back(time);
  batch.tag.push_back(*tag.index);
  batch.values.push_back(good ? context_.values.read(fields[columns_.values[0]], decimal_, tag.name, rows_->place())
                              : context_.values.discard(fields[*columns_.quality]));
}

void SensorFile::read_dense(TableBatch& batch) {
  const Fields& fields = rows_->fields();
  const Place place = rows_->place();
  batch.times.push_back(rows_->take_time());
  batch.values.resize(batch.values.size() + bindings_.size());
  const auto row = std::span(batch.values).last(bindings_.size());
  for (const auto& [column, entry, tag] : bindings_) {
    row[tag] = context_.values.read(fields[column], decimal_, context_.tags[entry].name, place);
  }
}

void SensorFile::read_sparse(TableBatch& batch) {
  const Fields& fields = rows_->fields();
  batch.times.insert(batch.times.end(), bindings_.size(), rows_->take_time());
  for (const auto& [column, entry, tag] : bindings_) {
    batch.tag.push_back(tag);
    batch.values.push_back(context_.values.read(fields[column], decimal_, context_.tags[entry].name, rows_->place()));
  }
}

}  // namespace millwatch::files
