#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "daemon/files/sensor_file.hpp"
#include "daemon/files/table_files.hpp"

namespace millwatch::files {
namespace {

/// Notices a long table that is being read as a wide one, because its headings did not give it away. There a text
/// column changes mostly where the time stands still or jumps back, or else stands beside one called "value".
class HiddenTagWatch {
 public:
  HiddenTagWatch(const TableShape& shape, const SensorColumns& columns) : shape_(shape) {
    constexpr std::size_t kMostWatched = 4;
    for (const auto& [column, quality] : columns.values) {
      has_value_heading_ = has_value_heading_ || is_value_heading(shape.columns[column].name);
      if (shape.columns[column].kind == CellKind::kText && watched_.size() < kMostWatched) watched_.push_back({column});
    }
  }

  /// `step` is the time since the row before.
  void observe(const Fields& fields, std::optional<Duration> step) {
    if (watched_.empty()) return;
    const std::size_t move = step > Duration{} ? kForward : step == Duration{} ? kStill : kBack;
    if (step) ++moves_[move];
    for (Watched& text : watched_) {
      if (fields[text.column] == text.latest) continue;
      text.latest = fields[text.column];
      if (step) ++text.changes[move];
    }
  }

  void refuse_if_found(std::string_view file) const {
    const bool rising = moves_[kForward] >= moves_[kBack];
    for (const Watched& text : watched_) {
      const std::uint64_t against = text.changes[kStill] + text.changes[rising ? kBack : kForward];
      const std::uint64_t along = text.changes[rising ? kForward : kBack];
      if (against + along == 0 || (2 * against < along && !has_value_heading_)) continue;
      refuse({file}, fmt::format("the words in column {} seem to be the names of tags; set layout to long if they "
                                 "are, or to wide if each column is a tag",
                                 in_quotes(shape_.columns[text.column].name)));
    }
  }

 private:
  enum Move : std::size_t { kBack, kStill, kForward };
  struct Watched {
    std::size_t column = 0;
    std::string latest;
    std::array<std::uint64_t, 3> changes{};
  };

  const TableShape& shape_;
  bool has_value_heading_ = false;
  std::vector<Watched> watched_;
  std::array<std::uint64_t, 3> moves_{};
};

}  // namespace

/// The first reading of a file.
class SensorFile::Survey {
 public:
  explicit Survey(SensorFile& file)
      : file_(file),
        context_(file.context_),
        rows_(file.text_, file.shape_, file.time_, context_.rules),
        vote_(file.shape_.delimiter),
        watch_(file.shape_, file.columns_) {}

  void run() {
    if (!file_.is_long()) add_columns();
    while (file_.next_row(rows_)) {
      if (file_.is_long()) {
        observe_long();
      } else {
        observe_wide();
      }
      observe_decimals();
      observe_qualities();
    }
    finish();
  }

 private:
  void add_columns() {
    const Place header{file_.name(), file_.shape_.header_line};
    for (const ValueColumn& source : file_.columns_.values) {
      const Column& column = file_.shape_.columns[source.column];
      file_.bindings_.push_back({source, context_.tags.add(column.name, header)});
      context_.tags.observe_unit(file_.bindings_.back().entry, column.unit, header, context_.notes);
    }
    numberless_ = file_.bindings_;
  }

  void observe_wide() {
    const TimePoint time = rows_.take_time();
    file_.extent_.add({1, time, time});
    watch_.observe(rows_.fields(), previous_ ? std::optional(time - *previous_) : std::nullopt);
    observe_time(time, 0);
    std::erase_if(numberless_, [&](const Binding& binding) {
      context_.tags.observe_value(binding.entry, rows_.fields()[binding.source.column], rows_.place());
      return context_.tags[binding.entry].has_number;
    });
  }

  void observe_long() {
    const std::uint32_t entry = entry_ = file_.entry_of(rows_);
    const TimePoint time = rows_.take_time(entry);
    if (entry >= file_.extents_.size()) file_.extents_.resize(entry + 1);
    file_.extents_[entry].add({1, time, time});
    observe_time(time, entry);

    const Fields& fields = rows_.fields();
    const SensorColumns& columns = file_.columns_;
    if (!context_.tags[entry].has_number)
      context_.tags.observe_value(entry, fields[columns.values[0].column], rows_.place());
    if (columns.unit) context_.tags.observe_unit(entry, fields[*columns.unit], rows_.place(), context_.notes);
  }

  void observe_time(TimePoint time, std::uint32_t series) {
    if (!previous_ && file_.timed()) note_reading(rows_, file_.time_, time, context_.notes);
    if (previous_ && time < *previous_) file_.in_order_ = false;
    if (previous_ && time > *previous_) file_.rises_ = true;
    previous_ = time;
    const auto& values = file_.columns_.values;
    context_.steps.add(time, series,
                       values.empty() ? 0 : std::hash<std::string_view>()(rows_.fields()[values[0].column]));
  }

  void observe_decimals() {
    constexpr std::size_t kCellsInVote = 10'000;
    if ((voted_ >= kCellsInVote && vote_.settled()) || context_.options.decimal != "auto") return;
    for (const ValueColumn& value : file_.columns_.values) {
      vote_.add(rows_.fields()[value.column], file_.is_long() ? entry_ : value.column, rows_.place());
    }
    voted_ += file_.columns_.values.size();
  }

  void observe_qualities() {
    if (!file_.quality_) return;
    for (const ValueColumn& value : file_.columns_.values) {
      if (value.quality) file_.quality_->observe(rows_.fields()[*value.quality]);
    }
  }

  /// Columns of words may share a heading, but only if it does not turn out to be a tag's.
  void refuse_shared_tags() const {
    std::set<std::uint32_t> seen;
    for (const Binding& binding : file_.bindings_) {
      const TagList::Entry& tag = context_.tags[binding.entry];
      if (!tag.has_number || seen.insert(binding.entry).second) continue;
      refuse({file_.name(), file_.shape_.header_line},
             fmt::format("column {} is called {}, like an earlier one; give each column a name of its own",
                         binding.source.column + 1, in_quotes(tag.name)));
    }
  }

  void finish() {
    const TableOptions& options = context_.options;
    rows_.records().refuse_if_mostly_broken();
    refuse_shared_tags();
    if (options.layout == "auto") watch_.refuse_if_found(file_.name());
    file_.decimal_ = options.decimal == "comma" ? ',' : vote_.result(file_.name(), context_.notes);
    if (file_.quality_) file_.quality_->settle(file_.name(), context_.notes);
    context_.skipped.merge(rows_.records().skipped());
    context_.in_repeated_hour += rows_.clock().repeated();
    context_.in_skipped_hour += rows_.clock().skipped();
  }

  SensorFile& file_;
  TableContext& context_;
  RowReader rows_;
  DecimalVote vote_;
  std::size_t voted_ = 0;
  HiddenTagWatch watch_;
  /// The columns in which no number has been seen yet.
  std::vector<Binding> numberless_;
  std::optional<TimePoint> previous_;
  /// Of the row, in a long file.
  std::uint32_t entry_ = 0;
};

void SensorFile::survey() { Survey(*this).run(); }

}  // namespace millwatch::files
