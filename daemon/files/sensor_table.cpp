#include "daemon/files/sensor_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "daemon/files/row_sorter.hpp"
#include "daemon/files/sensor_file.hpp"
#include "daemon/files/table_files.hpp"
#include "pipeline/core/errors.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

void check_choice(std::string_view key, std::string_view value, std::string_view choices) {
  if (!is_among(value, choices)) {
    throw InputError(fmt::format("{} is {}; use one of: {}", key, in_quotes(value), choices));
  }
}

void clear(TableBatch& batch) {
  batch.times.clear();
  batch.tag.clear();
  batch.values.clear();
}

}  // namespace

void check_options(const TableOptions& options) {
  check_choice("date_order", options.date_order, "auto day_first month_first");
  check_choice("decimal", options.decimal, "auto point comma");
  check_choice("delimiter", options.delimiter, "auto comma semicolon tab bar blank");
  check_choice("layout", options.layout, "auto wide long");
  if (options.interval <= Duration{}) throw InputError("interval must be more than zero");
  find_zone(options.zone);
  check_encoding(options.encoding);
}

/// Surveys the files, then gives their rows: straight from one file after another if that is time order, and
/// otherwise through a sorter.
class SensorTable::Reader {
 public:
  Reader(const std::vector<std::filesystem::path>& paths, const TableOptions& options)
      : context_{.options = options, .rules = {.zone = options.zone, .interval = options.interval}} {
    check_options(options);
    open(paths);
    settle_date_order();
    survey_files();
    if (!in_order()) sort();
    refuse_many_clashes();
    survey_.step = context_.steps.step().value_or(options.interval);
    note_survey();
  }

  const TableSurvey& survey() const { return survey_; }

  bool next(TableBatch& batch, std::size_t most_values) {
    clear(batch);
    most_values = std::max<std::size_t>(most_values, 1);
    if (sorter_) {
      read_sorted(batch, most_values);
    } else {
      read_files(batch, most_values);
    }
    return !batch.times.empty();
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes = context_.notes.sentences();
    std::ranges::move(context_.values.notes(), std::back_inserter(notes));
    return notes;
  }

 private:
  void open(const std::vector<std::filesystem::path>& paths) {
    open_tables(paths, context_.notes, [&](const std::filesystem::path& path) {
      files_.push_back(std::make_unique<SensorFile>(path, context_));
    });
    for (const auto& opened : files_) {
      const SensorFile& file = *opened;
      if (!file.timed() && files_.size() > 1) refuse_untimed_among_others(file.name());
      survey_.timed = file.timed();
      survey_.named = survey_.named && file.named();
    }
  }

  /// For all files together: most daily files cannot tell by themselves.
  void settle_date_order() {
    std::optional<DateOrder>& order = context_.rules.order;
    order = date_order_set(context_.options.date_order);
    for (const auto& file : files_) {
      if (!order) order = file->date_order();
    }
  }

  void survey_files() {
    for (const auto& file : files_) file->survey();
    context_.tags.select(survey_, files_[0]->name(), context_.notes);
    Extent whole;
    for (const auto& file : files_) {
      file->bind_tags();
      whole.add(file->extent());
      // A whole row would say that the tags which a file lacks are bad, though another file may have them.
      dense_ = dense_ && file->tag_count() == survey_.tags.size();
    }
    survey_.rows = whole.rows;
    survey_.first = whole.first;
    survey_.last = whole.last;
    std::ranges::sort(files_, {}, [](auto& f) { return std::tie(f->extent().first, f->extent().last, f->name()); });
  }

  bool in_order() const {
    const auto overlap = [](auto& file, auto& next) { return next->extent().first < file->extent().last; };
    return std::ranges::all_of(files_, [](auto& file) { return file->in_order(); }) &&
           std::ranges::adjacent_find(files_, overlap) == files_.end();
  }

  /// Only one value of a tag counts at each time, so two series that are taken for one would lose half their data.
  void refuse_many_clashes() const {
    if (4 * context_.steps.clashes() < survey_.rows || context_.steps.clashes() < 10) return;
    for (const auto& file : files_) {
      const std::string doubt = file->doubt_about_clashes();
      if (doubt.empty()) continue;
      refuse({file->name()}, fmt::format("{} values are for a time at which their tag already has another; {}",
                                         context_.steps.clashes(), doubt));
    }
  }

  void read_files(TableBatch& batch, std::size_t most_values) {
    while (current_ < files_.size() && !files_[current_]->read(batch, most_values, dense_)) ++current_;
  }

  /// A single value is sorted as a row of two numbers: its tag, and itself.
  void sort() {
    constexpr std::size_t kValuesAtOnce = 16'384;
    const std::size_t width = dense_ ? survey_.tags.size() : 2;
    sorter_.emplace(width);
    for (TableBatch batch; current_ < files_.size(); clear(batch)) {
      read_files(batch, kValuesAtOnce);
      for (std::size_t i = 0; i < batch.times.size(); ++i) {
        if (dense_) {
          sorter_->add(batch.times[i], std::span(batch.values).subspan(i * width, width));
        } else {
          sorter_->add(batch.times[i], std::array{static_cast<double>(batch.tag[i]), batch.values[i]});
        }
      }
    }
    // Steps between rows that were out of order mean nothing.
    context_.steps = StepEstimate();
    sorter_->rewind();
    while (const auto row = sorter_->next()) {
      context_.steps.add(row->time, dense_ ? 0 : tag_of(*row),
                         std::bit_cast<std::uint64_t>(row->values[dense_ ? 0 : 1]));
    }
    sorter_->rewind();
  }

  static std::uint32_t tag_of(const RowSorter::Row& row) { return static_cast<std::uint32_t>(row.values[0]); }

  void read_sorted(TableBatch& batch, std::size_t most_values) {
    while (batch.values.size() < most_values) {
      const auto row = sorter_->next();
      if (!row) return;
      batch.times.push_back(row->time);
      if (!dense_) batch.tag.push_back(tag_of(*row));
      batch.values.insert(batch.values.end(), row->values.begin() + (dense_ ? 0 : 1), row->values.end());
    }
  }

  void note_survey() {
    const auto note = [&](bool applies, const std::string& sentence) {
      if (applies) context_.notes.add(sentence, sentence);
    };
    const TableContext& found = context_;
    if (!survey_.timed) note_untimed(found.options.interval, context_.notes);
    note_skipped(found.skipped, context_.notes);
    note(sorter_.has_value(), "The rows were not in time order, and were sorted.");
    note(found.steps.clashes() > 0,
         fmt::format("Found {} for a time at which the tag already had another; the last one counts.",
                     count_of(found.steps.clashes(), "value")));
    note(found.in_repeated_hour > 0, fmt::format("Placed {} in the hour that {} repeats by the order of the file.",
                                                 count_of(found.in_repeated_hour, "row"), found.options.zone));
    note(found.in_skipped_hour > 0,
         fmt::format("Read {} in the hour that {} skips as if the clock had not changed yet; check zone.",
                     count_of(found.in_skipped_hour, "row"), found.options.zone));
  }

  TableContext context_;
  std::vector<std::unique_ptr<SensorFile>> files_;
  TableSurvey survey_;
  /// Whether batches hold whole rows.
  bool dense_ = true;
  std::size_t current_ = 0;
  std::optional<RowSorter> sorter_;
};

SensorTable::SensorTable(const std::vector<std::filesystem::path>& files, const TableOptions& options)
    : reader_(std::make_unique<Reader>(files, options)) {}

SensorTable::~SensorTable() = default;

const TableSurvey& SensorTable::survey() const { return reader_->survey(); }

bool SensorTable::next(TableBatch& batch, std::size_t most_values) { return reader_->next(batch, most_values); }

std::vector<std::string> SensorTable::notes() const { return reader_->notes(); }

}  // namespace millwatch::files
