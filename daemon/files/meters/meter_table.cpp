#include "daemon/files/meters/meter_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "daemon/files/meters/series_rules.hpp"
#include "daemon/files/table_files.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

/// Most steps are the same as the one before.
class StepRounder {
 public:
  Duration operator()(Duration step) {
    if (step != raw_) rounded_ = round_step(raw_ = step);
    return rounded_;
  }

 private:
  Duration raw_{};
  Duration rounded_{};
};

void add_to(History& history, const ReadingStore::Row& row, double value, bool zero_is_missing, StepRounder& round) {
  if (history.first_row == TimePoint::max()) {
    history.first_row = row.time;
    history.length = row.length;
  } else if (row.time != history.last_row) {
    history.least_row_step = std::min(history.least_row_step, round(row.time - history.last_row));
  }
  history.last_row = row.time;
  if (std::isnan(value)) return;

  const bool again = row.time == history.last;
  if (history.first == TimePoint::max()) {
    history.first = row.time;
  } else if (!again) {
    history.spacing.add(history.last, round(row.time - history.last));
  }
  history.last = row.time;
  if (value == 0 && zero_is_missing) return;

  if (history.readings++ == 0) {
    history.first_value = value;
  } else if (again) {
    history.clashes += value != history.last_value ? 1 : 0;
  } else {
    history.rises += value > history.last_value ? 1 : 0;
    history.falls += value < history.last_value ? 1 : 0;
  }
  history.last_value = value;
  history.highest = std::max(history.highest, value);
}

/// "a", "a and b", "a, b and c".
std::string all_of(const std::vector<std::string>& items) {
  if (items.size() > 4) return list_some(items, 3);
  if (items.size() < 2) return items.empty() ? "" : items[0];
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

}  // namespace

MeterTable::MeterTable(const std::vector<std::filesystem::path>& paths, const MeterOptions& options)
    : context_{.options = options, .rules = {.zone = options.table.zone, .interval = options.table.interval}} {
  check_options(options.table);
  read_files(paths);
  take_histories();
  survey_.temperature = choose_series(context_, units_);
  check_clashes(context_);
  find_registers(context_);
  settle_intervals(context_);
  sum_up();
  arrange();
  note_totals();
}

void MeterTable::read_files(const std::vector<std::filesystem::path>& paths) {
  open_tables(paths, context_.notes, [&](const std::filesystem::path& path) {
    TextFile text(path, context_.options.table.encoding);
    auto nem = open_nem_file(text, context_);
    files_.push_back(nem ? std::move(nem) : open_table_file(std::move(text), context_));
  });
  std::optional<DateOrder>& order = context_.rules.order = date_order_set(context_.options.table.date_order);
  for (const auto& file : files_) {
    if (!order) order = file->date_order();
    if (file->timed()) continue;
    if (files_.size() > 1) refuse_untimed_among_others(file->name());
    note_untimed(context_.rules.interval, context_.notes);
    context_.options.interval = context_.rules.interval;
  }
  for (const auto& file : files_) file->read();
}

void MeterTable::take_histories() {
  std::vector<Series>& all = context_.series.all();
  const bool zero_is_missing = context_.options.zero_is_missing;
  StepRounder round;
  context_.store.rewind();
  while (const ReadingStore::Row* row = context_.store.next()) {
    context_.estimates += row->estimate ? 1 : 0;
    for (std::size_t i = 0; i < row->series.size(); ++i) {
      add_to(all[row->series[i]].history, *row, row->values[i], zero_is_missing, round);
    }
  }
  for (Series& series : all) series.history.spacing.finish();
}

Duration MeterTable::interval_at(const Series& series, TimePoint stamp) const {
  if (series.measure == Measure::kRegister) return row_interval_;
  if (series.interval != Duration{}) return series.interval;
  const Form& form = context_.series.form(series);
  return form.sized ? series.history.length : series.history.spacing.at(stamp, form.ends);
}

Duration MeterTable::shift_at(const Series& series, TimePoint stamp) const {
  if (series.measure == Measure::kRegister || !context_.series.form(series).ends) return {};
  return std::min(interval_at(series, stamp), stamp - kEarliestTime);
}

void MeterTable::sum_up() {
  survey_.first = TimePoint::max();
  survey_.last = TimePoint::min();
  std::vector<bool> counted(name_count());
  std::set<std::pair<Measure, std::uint32_t>> measures;
  std::set<Duration> intervals;
  std::set<std::string> stamps;
  for (const Series& series : context_.series.all()) {
    const History& history = series.history;
    if (series.measure == Measure::kLeftOut || history.first_row > history.last_row) continue;
    survey_.first = std::min(survey_.first, history.first_row - shift_at(series, history.first_row));
    survey_.last = std::max(survey_.last, history.last_row - shift_at(series, history.last_row));
    if (series.measure == Measure::kTemperature) continue;
    survey_.meters += counted[series.name] ? 0 : 1;
    counted[series.name] = true;
    survey_.readings += history.readings;
    measures.emplace(series.measure, series.unit);
    if (series.measure == Measure::kRegister) continue;
    intervals.insert(interval_at(series, history.first_row));
    intervals.insert(interval_at(series, history.last_row));
    stamps.insert(context_.series.form(series).ends ? "end" : "start");
  }
  if (survey_.first > survey_.last) refuse({files_[0]->name()}, "no row has a time that exists; check zone");

  std::vector<std::string> kinds;
  for (const auto& [measure, unit] : measures) {
    const char* word = measure == Measure::kEnergy ? "energy" : measure == Measure::kPower ? "mean power" : "registers";
    kinds.push_back(fmt::format("{} in {}", word, units_[unit]));
  }
  std::vector<std::string> lengths;
  lengths.reserve(intervals.size());
  for (const Duration interval : intervals) {
    lengths.push_back(format_duration(interval > 48h ? std::chrono::round<std::chrono::days>(interval) : interval));
  }
  lengths.erase(std::ranges::unique(lengths).begin(), lengths.end());
  survey_.meaning = kinds.empty() ? "temperatures alone" : all_of(kinds);
  if (!lengths.empty()) {
    survey_.meaning += fmt::format(", {} intervals, {} stamps", all_of(lengths), fmt::join(stamps, " and "));
  }
}

void MeterTable::arrange() {
  const std::vector<Series>& all = context_.series.all();
  std::set<Duration> intervals;
  std::set<Duration> shifts;
  bool changes = false;
  for (const Series& series : all) {
    if (series.measure == Measure::kLeftOut) continue;
    shifts.insert(shift_at(series, kLatestTime));
    if (series.measure == Measure::kRegister) continue;
    intervals.insert(series.interval);
    changes = changes || (series.interval == Duration{} && context_.series.form(series).ends);
  }
  context_.store.rewind();
  if (changes || shifts.size() > 1) {
    // Starts are in another order than the stamps.
    ReadingStore starts;
    while (const auto reading = next()) starts.add(*reading);
    context_.store = std::move(starts);
    context_.store.rewind();
    settled_ = true;
    return;
  }
  if (intervals.size() > 1 || intervals.contains(Duration{})) return;
  if (!intervals.empty()) row_interval_ = *intervals.begin();
  row_shift_ = *shifts.begin();
  const auto stored = context_.store.common_columns();
  for (std::uint32_t i = 0; i < stored.size(); ++i) {
    if (all[stored[i]].measure == Measure::kLeftOut) continue;
    columns_.push_back(stored[i]);
    positions_.push_back(i);
  }
}

std::optional<TimePoint> MeterTable::next_row(std::vector<double>& values) {
  const ReadingStore::Row* row = context_.store.next();
  if (row == nullptr) return std::nullopt;
  const std::size_t before = values.size();
  values.resize(before + positions_.size());
  for (std::size_t i = 0; i < positions_.size(); ++i) values[before + i] = row->values[positions_[i]];
  return std::max(row->time - row_shift_, kEarliestTime);
}

std::optional<Reading> MeterTable::next() {
  while (true) {
    if (row_ == nullptr || position_ == row_->series.size()) {
      position_ = 0;
      row_ = context_.store.next();
      if (row_ == nullptr) return std::nullopt;
    }
    Reading reading{row_->time, row_->series[position_], row_->values[position_], row_->length, row_->estimate};
    ++position_;
    if (settled_) return reading;
    const Series& series = context_.series.all()[reading.series];
    if (series.measure == Measure::kLeftOut) continue;
    if (reading.length == Duration{}) reading.length = interval_at(series, reading.time);

    const History& history = series.history;
    // The blanks between an hourly meter's readings stand for nothing.
    if (std::isnan(reading.value) && series.measure != Measure::kRegister && history.first <= history.last &&
        history.least_row_step < reading.length && (reading.time - history.first) % reading.length != Duration{}) {
      continue;
    }
    if (series.measure == Measure::kTemperature) {
      // A long table repeats it for every meter.
      const Reading before = std::exchange(last_temperature_, reading);
      if (before.time == reading.time && before.value == reading.value && before.series == reading.series) continue;
    }
    reading.time -= shift_at(series, reading.time);
    return reading;
  }
}

MeterTable::Tag MeterTable::tag(std::uint32_t series) const {
  const Series& found = context_.series.all()[series];
  const std::string& name = found.measure == Measure::kTemperature ? survey_.temperature : context_.series.name(found);
  return {found.name, name, units_[found.unit], found.measure};
}

void MeterTable::note_totals() {
  Notes& notes = context_.notes;
  const std::string& zone = context_.rules.zone;
  note_skipped(context_.skipped, notes);
  if (const Tally& skipped = context_.in_skipped_hour; skipped.count() > 0) {
    notes.add(fmt::format("Rejected {} at a clock time that {} skips: {}. If the file has no summer time, check zone.",
                          count_of(skipped.count(), "reading"), zone, skipped.examples()));
  }
  if (context_.in_repeated_hour > 0) {
    notes.add(fmt::format("Placed {} in the hour that {} repeats by the order of the file.",
                          count_of(context_.in_repeated_hour, "row"), zone));
  }
  if (context_.estimates > 0)
    notes.add(fmt::format("Found {} flagged as estimated or substituted.", count_of(context_.estimates, "reading")));
  const auto is_sized = [&](const Series& series) { return context_.series.form(series).sized; };
  if (context_.options.stamps == "end" && std::ranges::any_of(context_.series.all(), is_sized)) {
    notes.add("stamps does not apply to NEM files and rows of days, which say when each interval starts.");
  }
}

std::vector<std::string> MeterTable::notes() const {
  std::vector<std::string> notes = context_.notes.sentences();
  std::ranges::move(context_.values.notes(), std::back_inserter(notes));
  return notes;
}

}  // namespace millwatch::files
