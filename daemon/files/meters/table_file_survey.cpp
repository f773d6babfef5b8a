// The first reading of a table of meters, and what follows from it.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "daemon/files/free_columns.hpp"
#include "daemon/files/headings.hpp"
#include "daemon/files/meters/spare_series.hpp"
#include "daemon/files/meters/stated_units.hpp"
#include "daemon/files/meters/table_file.hpp"

namespace millwatch::files {

void TableFile::survey() {
  constexpr std::size_t kCellsInVote = 10'000;
  const TableOptions& options = context_.options.table;
  for (const ValueColumn& cells : columns_.values) sources_.push_back({cells, form_of(shape_.columns[cells.column])});
  for (const std::size_t column : columns_.temperatures)
    sources_.push_back({{column}, form_of(shape_.columns[column])});
  std::vector<std::size_t> graded;
  std::vector<Source*> numberless;
  for (Source& source : sources_) {
    const auto quality = source.cells.quality;
    if (quality && (graded.empty() || graded.back() != *quality)) graded.push_back(*quality);
    if (is_wide()) numberless.push_back(&source);
  }
  if (!graded.empty()) grades_.emplace(options.quality, shape_.columns[graded[0]].name);

  RowReader rows(text_, shape_, time_, context_.rules);
  const Fields& fields = rows.fields();
  DecimalVote vote(shape_.delimiter);
  for (std::size_t voted = 0; next_row(rows);) {
    const std::uint32_t meter = meter_of(rows);
    FaceTime time = rows.face_time();
    if (periods_) {
      const int number = *PeriodColumn::number_in(fields[periods_->column()]);
      periods_->observe(floor<std::chrono::days>(time.face), number);
      // Enough to show the order of the rows.
      time.face += std::chrono::seconds{number + 1};
    }
    context_.stamps.add(time, meter, rows.place());
    if (columns_.multiplier && !scaled_) check_multiplier(rows);
    for (const std::size_t column : graded) grades_->observe(fields[column]);
    std::erase_if(numberless,
                  [&](Source* source) { return source->has_number = is_number(fields[source->cells.column]); });
    if (options.decimal != "auto" || (voted >= kCellsInVote && vote.settled())) continue;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      vote.add(fields[sources_[i].cells.column], day_ ? meter : meter * sources_.size() + i, rows.place());
    }
    voted += sources_.size();
  }
  stamps_ = context_.stamps.finish();
  rows.records().refuse_if_mostly_broken();
  decimal_ = options.decimal == "comma" ? ',' : vote.result(name(), context_.notes);
  if (grades_) grades_->settle(name(), context_.notes);

  if (day_) {
    name_day_rows();
  } else {
    periods_ ? settle_periods() : settle_stamps();
    name_columns();
  }
  for (Source& source : sources_) {
    source.form.title = title_unit_;
    source.form.scaled = scaled_;
    source.form_number = context_.series.add_form(source.form);
  }
}

/// Files differ in whether their readings have been multiplied already.
void TableFile::check_multiplier(const RowReader& rows) {
  const std::string_view cell = rows.fields()[*columns_.multiplier];
  if (cell.empty() || parse_number(cell, '.') == 1.0 || parse_number(cell, ',') == 1.0) return;
  const std::string heading = in_quotes(shape_.columns[*columns_.multiplier].name);
  if (context_.options.unit == "auto") {
    refuse(rows.place(),
           fmt::format("column {} holds {}, and the readings may or may not include it; set unit to theirs, such as "
                       "kWh, if they do, or else to an amount such as 40kWh for a multiplier of 40, with meters "
                       "listing those that have it",
                       heading, in_quotes(cell)));
  }
  scaled_ = true;
  context_.notes.add(fmt::format("Left out column {}, since unit says what a reading of 1 stands for.", heading));
}

void TableFile::settle_periods() {
  periods_->settle(context_.options, header(), context_.notes);
  stamps_ = {.newest_first = stamps_.newest_first, .has_clocks = true};
  ends_ = periods_->ends();
  for (Source& source : sources_) source.form.ends = ends_;
}

void TableFile::settle_stamps() {
  if (stamps_.dates_repeat) {
    refuse({name()},
           "many rows have the same date and no time of day; write one such as 09:30 beside the date, or set "
           "tag_column if a column tells their meters apart");
  }
  const std::string& setting = context_.options.stamps;
  std::string proof = stamps_.proof_of_ends;
  const std::string& heading = shape_.columns[time_.clock_columns.empty() ? time_.column : time_.clock_columns[0]].name;
  const bool ranges = time_.respell_all;
  const bool starts = timed() && (ranges || says_start(heading));
  if (starts || setting == "start") stamps_.shortfall = {};
  if (ranges && setting == "end") {
    refuse(header(), "stamps is end, but the times are ranges, which are read by their starts; set stamps to auto");
  }
  if (proof.empty() && stamps_.shortfall != Duration{}) proof = "each is just short of a round time, as 00:59 is";
  if (timed() && proof.empty() && says_end(heading) && !starts) proof = "their column is headed " + in_quotes(heading);
  if (!proof.empty() && setting == "start") {
    refuse({name()}, fmt::format("stamps is start, but the times mark the ends of intervals, since {}; set stamps to "
                                 "end or auto",
                                 proof));
  }
  if (starts && proof.empty() && setting == "end") {
    refuse(header(),
           fmt::format("stamps is end, but the times are headed {}; set stamps to start or auto", in_quotes(heading)));
  }
  if (!proof.empty() && setting == "auto") {
    context_.notes.add("ends", fmt::format("Times were read as the ends of their intervals, since {}.", proof));
  }
  ends_ = timed() && (!proof.empty() || setting == "end");
  if (ends_ || starts || setting != "auto") stamps_.lead = {};
  for (Source& source : sources_) {
    source.form.ends = ends_;
    source.form.stamps_assumed = timed() && !ends_ && !starts && setting == "auto";
    source.form.dates_only = !stamps_.has_clocks;
  }
}

std::string TableFile::lone_name(std::string fallback) {
  const std::string& setting = context_.options.meter_name;
  if (setting.empty()) return fallback;
  context_.used_meter_name = true;
  if (setting != "file") return setting;
  const std::filesystem::path file = name();
  return (file.extension() == ".gz" ? file.stem() : file).stem();
}

void TableFile::name_day_rows() {
  sources_.resize(1);
  Form& form = sources_[0].form;
  form = {.unit = form.unit, .sized = true};
  // "Total kWh" beside the periods gives their unit away.
  for (const Column& column : shape_.columns) {
    const StatedUnit unit = unit_in_heading(column.name);
    const bool total = has_word(column.name, "total sum") && unit.kind == StatedUnit::kEnergy;
    if (form.unit.kind == StatedUnit::kNone && !title_unit_.is_metered() && total && context_.options.unit == "auto" &&
        context_.options.readings == "auto") {
      form.unit = unit;
    }
  }
  stamps_.lead = {};
  if (!columns_.names.empty()) return;
  form.lone = true;
  sources_[0].name = context_.series.add_name(lone_name("meter"), header());
}

void TableFile::refuse_days_without_periods() const {
  const bool like_periods = sources_.size() >= 24 && sources_.size() <= 288 && sources_.size() % 24 == 0;
  if (!like_periods || shape_.header_line > 0 || !timed() || stamps_.has_clocks ||
      context_.options.table.layout == "wide")
    return;
  refuse({name()}, fmt::format("each row has a date and {} values, but no header says what they are; add one such as "
                               "date,00:00,00:30 if they are a day's periods, or set layout to wide if they are meters",
                               sources_.size()));
}

void TableFile::name_columns() {
  SeriesList& list = context_.series;
  const auto column_of = [&](const Source& source) -> const Column& { return shape_.columns[source.cells.column]; };
  if (!is_wide()) {
    for (Source& source : std::span(sources_).subspan(columns_.values.size())) {
      source.name = list.add_name(column_of(source).name, header());
    }
    return;
  }

  refuse_days_without_periods();
  std::vector<std::size_t> words;
  std::erase_if(sources_, [&](const Source& source) {
    const Column& column = column_of(source);
    const bool blank = column.kind == CellKind::kEmpty || is_missing_word(column.example);
    if (source.has_number || (blank && column.named)) return false;
    if (source.form.unit.is_metered() && has_digit(column.example)) {
      refuse(header(), fmt::format("column {} holds {} rather than numbers; keep units out of the cells",
                                   in_quotes(column.name), in_quotes(column.example)));
    }
    words.push_back(source.cells.column);
    return true;
  });
  if (sources_.empty()) {
    refuse({name()}, "no column holds numbers such as 12.5; check delimiter, and keep units out of the cells");
  }
  note_unused(shape_, words, "for holding no numbers", context_.notes);

  const std::string temperature = lower_case(context_.options.temperature);
  std::vector<std::string_view> headings;
  std::vector<Form*> forms;
  for (Source& source : sources_) {
    headings.emplace_back(column_of(source).name);
    forms.push_back(&source.form);
    source.form.temperature = source.form.temperature || (lower_case(headings.back()) == temperature);
  }
  settle_unclear_units(headings, forms);
  mark_spare_columns(headings, forms, context_);
  mark_columns_without_unit(forms, context_.options.unit != "auto" || title_unit_.is_metered());
  const bool some_stated = std::ranges::any_of(sources_, [](auto& s) { return s.form.unit.is_metered(); });
  const std::unordered_set<std::string_view> excluded(context_.options.exclude.begin(), context_.options.exclude.end());
  std::vector<Source*> meters;
  for (Source& source : sources_) {
    Form& form = source.form;
    form.column = true;
    const bool other = form.doubted || form.spare || form.temperature || form.unit.kind == StatedUnit::kForeign ||
                       (some_stated && form.unit.kind == StatedUnit::kVolume) ||
                       (form.question != Form::kNoQuestion && excluded.contains(column_of(source).name));
    if (!other && (source.has_number || sources_.size() == 1)) meters.push_back(&source);
  }
  std::unordered_set<std::uint32_t> seen;
  for (Source& source : sources_) {
    const Column& column = column_of(source);
    source.form.lone = meters.size() == 1 && meters[0] == &source;
    source.name =
        list.add_name(source.form.lone ? lone_name(column.named ? column.name : "meter") : column.name, header());
    if (source.has_number && !seen.insert(*source.name).second) {
      refuse(header(), fmt::format("column {} is called {}, like an earlier one; give each column a name of its own",
                                   source.cells.column + 1, in_quotes(list.name(*source.name))));
    }
  }
}

}  // namespace millwatch::files
