#include "daemon/files/meters/table_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "daemon/files/meters/meter_times.hpp"
#include "daemon/files/meters/stated_units.hpp"
#include "daemon/files/table_files.hpp"

namespace millwatch::files {

using namespace std::chrono_literals;
using std::chrono::days;

std::unique_ptr<MeterFile> open_table_file(TextFile text, MeterContext& context) {
  return std::make_unique<TableFile>(std::move(text), context);
}

TableFile::TableFile(TextFile text, MeterContext& context) : context_(context), text_(std::move(text)) {
  const TableOptions& options = context.options.table;
  Sample sample = take_sample(text_, options.delimiter);
  if (options.layout != "wide" && options.time_column != "none") day_ = find_day_columns(sample, name());
  std::set<std::size_t> ranges;
  if (!day_ && options.time_column != "none") ranges = respell_times(sample, name());
  // Titles are short, and find_shape() drops them.
  std::vector<SampleRow> titles;
  for (const SampleRow& row : std::span(sample.rows).first(std::min<std::size_t>(sample.rows.size(), 30))) {
    if (row.used() <= 30) titles.push_back({row.line, {row.cells.begin(), row.cells.begin() + row.used()}});
  }
  shape_ = find_shape(sample, name(), context.notes);
  const std::uint64_t top = shape_.header_line > 0 ? shape_.header_line : shape_.first_row_line;
  std::erase_if(titles, [&](const SampleRow& row) { return row.line >= top; });
  title_unit_ = unit_in_titles(titles);
  if (day_ && (shape_.header_line == 0 || day_->columns.back() >= shape_.columns.size())) {
    refuse({name()}, "a line of periods was found, but the rows of days below it do not fit it; check delimiter");
  }
  shape_.ragged = day_.has_value();
  if (!day_ && options.time_column != "none") periods_ = PeriodColumn::find(shape_, sample);
  time_ = find_meter_times(shape_, sample, context.options, day_ || periods_, ranges, name());
  zone_ = FileZone(shape_, titles, time_, day_ || periods_, context.options, header(), context.notes);
  std::vector<std::size_t> taken;
  if (periods_) taken.push_back(periods_->column());
  if (const auto column = find_zone_column(shape_, time_)) taken.push_back(*column);
  columns_ = find_meter_columns(shape_, sample, time_, day_, taken, options, context.options.temperature, name(),
                                context.notes);
  if (columns_.names_carry) {
    carried_.resize(columns_.names.size());
    context.notes.add("Rows that name no meter were read as those of the last one named above them.");
  }
}

void TableFile::read() {
  survey();
  RowReader rows(text_, shape_, time_, context_.rules);
  day_ ? read_days(rows) : read_rows(rows);
  rows.records().refuse_if_mostly_broken();
  context_.skipped.merge(rows.records().skipped());
  // Only its name is needed from here on, and there may be thousands of files.
  shape_.columns = std::vector<Column>();
  columns_ = {};
  sources_ = std::vector<Source>();
}

bool TableFile::next_row(RowReader& rows) {
  while (rows.next()) {
    const Fields& fields = rows.fields();
    for (std::size_t i = 0; i < carried_.size(); ++i) {
      if (!fields[columns_.names[i]].empty() || !fields[columns_.names[0]].empty())
        carried_[i] = fields[columns_.names[i]];
    }
    if (periods_ && !PeriodColumn::number_in(fields[periods_->column()])) {
      rows.records().reject(in_quotes(fields[periods_->column()]) + " is not the number of a period");
    } else if (!columns_.names.empty() && (carried_.empty() ? fields[columns_.names[0]] : carried_[0]).empty()) {
      rows.records().reject("no meter");
    } else {
      return true;
    }
  }
  return false;
}

std::uint32_t TableFile::meter_of(const RowReader& rows) {
  if (columns_.names.empty()) return 0;
  const auto part = [&](std::size_t i) -> std::string_view {
    return carried_.empty() ? rows.fields()[columns_.names[i]] : carried_[i];
  };
  if (columns_.names.size() == 1) return context_.series.add_name(part(0), rows.place());
  joined_.clear();
  for (std::size_t i = 0; i < columns_.names.size(); ++i) {
    if (!part(i).empty()) joined_.append(joined_.empty() ? "" : "/").append(part(i));
  }
  return context_.series.add_name(joined_, rows.place());
}

std::uint32_t TableFile::series_of(Source& source, std::uint32_t meter, const RowReader& rows) {
  SeriesList& list = context_.series;
  std::uint32_t form = source.form_number;
  const bool own_unit = source.form.temperature || (source.form.unit.kind != StatedUnit::kNone && sources_.size() > 1);
  if (const std::string_view unit = columns_.unit && !own_unit ? rows.fields()[*columns_.unit] : ""; !unit.empty()) {
    auto known = source.forms.find(unit);
    if (known == source.forms.end()) {
      Form stated = source.form;
      stated.unit = unit_in_cell(unit);
      stated.temperature = stated.unit.kind == StatedUnit::kTemperature;
      known = source.forms.emplace(unit, list.add_form(stated)).first;
    }
    form = known->second;
  }
  if (source.name) return list.add(*source.name, form, is_wide() ? header() : rows.place(), stamps_.lead);
  if (!day_ && columns_.values.size() > 1) {
    meter = list.add_name(list.name(meter) + "/" + shape_.columns[source.cells.column].name, rows.place());
  }
  return list.add(meter, form, rows.place(), stamps_.lead);
}

[[gnu::always_inline]] inline TableFile::Value TableFile::value_of(const ValueColumn& cells, std::uint32_t name,
                                                                   const RowReader& rows) {
  const Fields& fields = rows.fields();
  const Grade grade = cells.quality ? grades_->grade(fields[*cells.quality]) : Grade::kActual;
  if (grade == Grade::kMissing) return {context_.values.discard(fields[*cells.quality])};
  const std::string_view cell = fields[cells.column];
  Value value{.estimate = grade == Grade::kEstimate};
  if (!parse_short_number(cell, decimal_, value.number)) {
    value.number = context_.values.read(cell, decimal_, context_.series.name(name), rows.place());
  }
  return value;
}

void TableFile::reject_time(const RowReader& rows) {
  context_.in_skipped_hour.add([&] { return fmt::format("{} ({})", rows.place().text(), in_quotes(rows.written())); });
}

std::optional<TimePoint> TableFile::time_of(const RowReader& rows, MeterClock& clock, std::uint32_t meter) {
  auto [face, offset, ends_day] = rows.face_time();
  if (!offset) offset = zone_.offset_of(rows.fields(), rows.place());
  if (periods_) {
    const int number = *PeriodColumn::number_in(rows.fields()[periods_->column()]);
    const auto time = periods_->time_of(floor<days>(face), number, clock, meter);
    if (time) return time;
    context_.skipped.add([&] {
      return fmt::format("{} (the day has no period {} in {}; check zone)", rows.place().text(), number, zone_.name());
    });
    return std::nullopt;
  }
  face += stamps_.shortfall;
  if (stamps_.midnight_ends_day && face == floor<days>(face)) face = std::min(face + 24h, kLatestTime);
  const auto time = offset ? face - *offset : clock.to_utc(face, meter);
  if (!time) reject_time(rows);
  return time;
}

void TableFile::read_rows(RowReader& rows) {
  MeterClock clock(zone_.name(), stamps_.newest_first, ends_ && !periods_);
  const bool whole_rows = is_wide() && !grades_ && !columns_.unit;
  if (whole_rows) {
    std::vector<std::uint32_t> series;
    series.reserve(sources_.size());
    for (Source& source : sources_) series.push_back(series_of(source, 0, rows));
    context_.store.set_columns(std::move(series));
  }
  // Apart from the sources, so that a wide row's stay in the cache.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> cells;
  cells.reserve(sources_.size());
  for (const Source& source : sources_) cells.emplace_back(source.cells.column, source.name.value_or(0));
  std::vector<double> row(sources_.size());

  for (bool first = true; next_row(rows);) {
    const std::uint32_t meter = meter_of(rows);
    const auto time = time_of(rows, clock, meter);
    if (!time) continue;
    if (std::exchange(first, false) && timed() && !periods_) note_reading(rows, time_, *time, context_.notes);
    if (whole_rows) {
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = value_of({cells[i].first}, cells[i].second, rows).number;
      context_.store.add_row(*time, row);
      continue;
    }
    for (Source& source : sources_) {
      const auto [number, estimate] = value_of(source.cells, source.name.value_or(meter), rows);
      context_.store.add({*time, series_of(source, meter, rows), number, {}, estimate});
    }
  }
  context_.in_repeated_hour += clock.repeated();
}

void TableFile::read_days(RowReader& rows) {
  LocalClock clock(zone_.name(), false);
  for (bool first = true; next_row(rows);) {
    if (std::exchange(first, false))
      note_reading(rows, time_, clock.instants(rows.face_time().face).earlier, context_.notes);
    zone_.offset_of(rows.fields(), rows.place());  // refuses a row in another zone
    read_day(rows, clock);
  }
}

void TableFile::read_day(RowReader& rows, LocalClock& clock) {
  const Fields& fields = rows.fields();
  const std::vector<ValueColumn>& periods = columns_.values;
  // A long day's periods may run on past the headings, if those come last.
  const bool open_ended = periods.back().column + 1 >= shape_.needed_fields;
  const auto cells_of = [&](std::size_t period) {
    if (period < periods.size()) return periods[period];
    return ValueColumn{periods.back().column + period - periods.size() + 1, periods.back().quality};
  };
  std::size_t count =
      periods.size() + (open_ended ? fields.size() - std::min(fields.size(), periods.back().column + 1) : 0);
  while (count > 0 && fields[cells_of(count - 1).column].empty()) --count;

  const TimePoint date = floor<days>(rows.face_time().face);
  const TimePoint midnight = clock.instants(date).earlier;
  const std::size_t in_day = (clock.instants(date + 24h).earlier - midnight) / day_->length;
  const std::size_t usual = day_->usual_count();
  const bool cut_short = fields.size() <= cells_of(std::min(usual, in_day) - 1).column;
  const bool shifted = !open_ended && !fields.empty_from(shape_.columns.size());
  if (cut_short || shifted || count > std::max(usual, in_day)) {
    const bool clock_change = in_day == usual && (count == usual + usual / 24 || count == usual - usual / 24);
    return rows.records().reject(fmt::format("{} for a day of {}{}",
                                             shifted ? "too many fields" : count_of(count, "period"), in_day,
                                             clock_change ? "; if the clocks changed, set zone" : ""));
  }
  // Else the row keeps to the clock: it has a hole in spring, and lacks the repeated hour in autumn.
  const bool counted = in_day == usual || count == in_day || count > usual ||
                       (day_->numbered && (in_day < usual ? count < in_day : periods.size() > usual));

  const std::uint32_t meter = sources_[0].name ? *sources_[0].name : meter_of(rows);
  const std::uint32_t series = series_of(sources_[0], meter, rows);
  for (std::size_t period = 0; period < (counted ? in_day : usual); ++period) {
    const Value value = period < count ? value_of(cells_of(period), meter, rows) : Value{kMissing};
    const Duration since = day_->length * static_cast<int>(period);
    const auto start = counted ? LocalClock::Instants{midnight + since} : clock.instants(date + since);
    if (start.exists) {
      context_.store.add({start.earlier, series, value.number, day_->length, value.estimate});
    } else if (!std::isnan(value.number)) {
      reject_time(rows);
    }
  }
}

}  // namespace millwatch::files
