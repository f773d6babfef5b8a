#include "daemon/files/meters/meter_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "daemon/files/meters/jitter.hpp"
#include "daemon/files/meters/series_rules.hpp"
#include "daemon/files/meters/spare_series.hpp"
#include "daemon/files/meters/stated_units.hpp"
#include "daemon/files/table_files.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

/// "a", "a and b", "a, b and c".
std::string all_of(const std::vector<std::string>& items) {
  if (items.size() > 4) return list_some(items, 3);
  if (items.size() < 2) return items.empty() ? "" : items[0];
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

}  // namespace

MeterTable::MeterTable(const std::vector<std::filesystem::path>& paths, const MeterOptions& options)
    : context_{.options = options,
               .rules = {.zone = options.file_zone.empty() ? options.table.zone : options.file_zone,
                         .interval = options.table.interval}} {
  check_options(options.table);
  try {
    find_zone(context_.rules.zone);
  } catch (const InputError& error) {
    throw InputError(std::string("file_") + error.what());
  }
  read_files(paths);
  take_histories();
  take_units_from_labels(context_);
  survey_.temperature = choose_series(context_, units_);
  leave_out_doubles(context_);
  check_clashes(context_);
  note_doubtful_names(context_);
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
  // Each with whether its unit was assumed for any meter.
  std::map<std::pair<Measure, std::uint32_t>, bool> measures;
  bool stamps_assumed = false;
  bool celsius_assumed = false;
  std::set<Duration> intervals;
  std::set<std::string> stamps;
  for (const Series& series : context_.series.all()) {
    const History& history = series.history;
    if (series.measure == Measure::kLeftOut || history.first_row > history.last_row) continue;
    survey_.first = std::min(survey_.first, history.first_row - shift_at(series, history.first_row));
    survey_.last = std::max(survey_.last, history.last_row - shift_at(series, history.last_row));
    if (series.measure == Measure::kTemperature) {
      celsius_assumed = celsius_assumed || series.unit_assumed;
      continue;
    }
    survey_.meters += counted[series.name] ? 0 : 1;
    counted[series.name] = true;
    survey_.readings += history.readings;
    measures[{series.measure, series.unit}] |= series.unit_assumed;
    if (series.measure == Measure::kRegister) continue;
    intervals.insert(interval_at(series, history.first_row));
    intervals.insert(interval_at(series, history.last_row));
    stamps.insert(context_.series.form(series).ends ? "end" : "start");
    stamps_assumed = stamps_assumed || context_.series.form(series).stamps_assumed;
  }
  if (survey_.first > survey_.last)
    refuse({files_[0]->name()}, "no row has a time that exists; check zone and file_zone");

  std::vector<std::string> kinds;
  for (const auto& [kind, assumed] : measures) {
    const auto [measure, unit] = kind;
    const char* word = measure == Measure::kEnergy ? "energy" : measure == Measure::kPower ? "mean power" : "registers";
    kinds.push_back(fmt::format("{} in {}{}", word, units_[unit], assumed ? " (assumed)" : ""));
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
  if (stamps_assumed) survey_.meaning += " (assumed)";
  if (celsius_assumed) survey_.meaning += ", degrees Celsius (assumed)";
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
  // Starts may be in another order than the stamps.
  restack(changes || shifts.size() > 1);
  if (settled_) return;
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

void MeterTable::restack(bool always) {
  context_.store.rewind();
  const bool jitters = std::ranges::any_of(context_.series.all(), JitterMender::applies_to);
  if (!always && !jitters) return;
  JitterMender mender(context_.series);
  if (jitters) {
    while (const auto reading = next()) mender.observe(*reading);
    context_.store.rewind();
    last_temperature_ = {TimePoint::min()};
  }
  const std::vector<std::string> mended = mender.names();
  if (!always && mended.empty()) return;
  ReadingStore starts;
  while (const auto reading = next()) mender.mend(*reading, starts);
  mender.finish(starts);
  context_.store = std::move(starts);
  context_.store.rewind();
  settled_ = true;
  if (mended.empty()) return;
  context_.notes.add(fmt::format("The times are a little uneven, and the intervals were made to meet, in {}.",
                                 list_in_quotes(mended)));
  survey_.first = TimePoint::max();
  while (const auto reading = next()) survey_.first = std::min(survey_.first, survey_.last = reading->time);
  context_.store.rewind();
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
    notes.add(
        fmt::format("Rejected {} at a clock time that {} skips: {}. If the file has no summer time, set file_zone, "
                    "such as file_zone=UTC.",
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
