#include "daemon/files/meters/series_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

/// Use by the interval falls about as often as it rises.
bool counts_up(const History& history) {
  return history.rises >= 24 && history.rises >= 50 * std::uint64_t{history.falls};
}

/// Too short to be sure by itself, but it only rises, and by little for its size.
bool creeps_up(const History& history) {
  return history.rises >= 3 && history.falls == 0 && history.last_value < 1.1 * history.first_value;
}

/// Under a heading such as "Reading", even fewer values raise the doubt.
bool edges_up(const History& history) {
  return history.rises > 0 && history.last_value < (history.rises > 1 ? 1.1 : 1.01) * history.first_value;
}

[[noreturn]] void ask_for_readings(const SeriesList& list, const Series& series, std::string_view doubt) {
  refuse(series.place, fmt::format("{} {}; set measure to register if it counts up, or to energy if each value is "
                                   "an interval's use",
                                   in_quotes(list.name(series)), doubt));
}

bool has_intervals(const Series& series) {
  return series.measure != Measure::kLeftOut && series.measure != Measure::kRegister;
}

/// Zero if its rows do not show it.
Duration own_spacing(const History& history) {
  const Duration rows = history.least_row_step == Duration::max() ? Duration{} : history.least_row_step;
  return history.spacing.steady() ? history.spacing.usual() : rows;
}

/// A few readings far apart may as well be corrections of single hours.
bool shows_spacing(const History& history) {
  const Duration own = own_spacing(history);
  if (own <= kLongestInHours || history.spacing.lasted()) return own != Duration{};
  return history.steps >= 3 && (history.last - history.first) / history.steps / 2 <= history.spacing.least();
}

class IntervalFinder {
 public:
  explicit IntervalFinder(MeterContext& context)
      : context_(context), list_(context.series), set_(context.options.interval) {
    std::map<Duration, std::size_t> counts;
    for (const Series& series : list_.all()) {
      if (!has_intervals(series) || series.measure == Measure::kTemperature) continue;
      const Duration own = list_.form(series).sized ? series.history.length : own_spacing(series.history);
      if (own >= kShortestInterval && (list_.form(series).sized || shows_spacing(series.history))) ++counts[own];
      set_is_seen_ = set_is_seen_ || own == set_ || series.history.least_row_step == set_;
    }
    const auto commonest = std::ranges::max_element(counts, {}, [](auto& count) { return count.second; });
    if (commonest != counts.end()) common_ = commonest->first;
  }

  void run() {
    for (Series& series : list_.all()) {
      if (!has_intervals(series)) continue;
      if (list_.form(series).sized) {
        check_length(series);
      } else if (series.measure == Measure::kTemperature) {
        const Duration own = own_spacing(series.history);
        series.interval = own != Duration{} ? own : set_.value_or(common_.value_or(1h));
        series.interval = std::clamp(series.interval, kShortestInterval, kLongestInterval);
        if (changes_within_limits(series)) series.interval = {};
      } else {
        series.interval = set_ ? check_setting(series) : spacing_of(series);
        check_stamps(series);
        if (overlaps(series)) overlapping_.push_back(list_.name(series));
      }
    }
    Notes& notes = context_.notes;
    if (changes_.count() > 0) {
      notes.add(
          fmt::format("The spacing of readings changes, and they were read accordingly: {}.", changes_.examples()));
    }
    if (!overlapping_.empty()) {
      notes.add(
          fmt::format("A few readings come sooner after the one before than their interval, and so overlap it, in {}.",
                      list_in_quotes(overlapping_)));
    }
    if (!borrowers_.empty()) {
      notes.add(
          fmt::format("These have too few readings to show their interval, and were given the {} of the other "
                      "meters: {}.",
                      format_duration(*common_), list_in_quotes(borrowers_)));
    }
    if (!sparser_.empty()) {
      notes.add(fmt::format("Readings are further apart than interval, so the time between them is missing: {}.",
                            list_in_quotes(sparser_)));
    }
  }

 private:
  static bool changes_within_limits(const Series& series) {
    const Spacing& spacing = series.history.spacing;
    const auto fits = [](Duration step) { return step >= kShortestInterval && step <= kLongestInterval; };
    return !spacing.changes().empty() && fits(spacing.usual()) &&
           std::ranges::all_of(spacing.changes(), fits, &Spacing::Change::step);
  }

  [[noreturn]] void refuse_setting(const Series& series, Duration found) const {
    refuse(series.place,
           fmt::format("interval is {}, but {} has readings {} apart; leave interval out, or set it to that",
                       format_duration(*set_), in_quotes(list_.name(series)), format_duration(found)));
  }

  void check_length(const Series& series) const {
    const Duration length = series.history.length;
    if (set_ && series.measure != Measure::kTemperature && length <= 1h && length != *set_)
      refuse_setting(series, length);
  }

  Duration check_setting(const Series& series) {
    const Spacing& spacing = series.history.spacing;
    const auto check = [&](Duration found) {
      // Months differ in length.
      if (found == round_step(*set_) || found == *set_ || (*set_ > 24h && std::chrono::abs(found - *set_) < *set_ / 8))
        return;
      // Corrections may be for the same hour of many days.
      const bool sparse =
          found > kLongestInHours && (!spacing.lasted() || (found >= 24h && !list_.form(series).dates_only));
      if (found < *set_ || !(set_is_seen_ || sparse)) refuse_setting(series, found);
      if (sparser_.empty() || sparser_.back() != list_.name(series)) sparser_.push_back(list_.name(series));
    };
    if (spacing.steady() || (spacing.usual() >= kShortestInterval && spacing.usual() < *set_)) check(spacing.usual());
    for (const Spacing::Change& change : spacing.changes()) check(change.step);
    return *set_;
  }

  Duration spacing_of(const Series& series) {
    const Spacing& spacing = series.history.spacing;
    const std::string& name = list_.name(series);
    Duration own = own_spacing(series.history);
    if (!shows_spacing(series.history)) {
      // Months differ in length.
      const bool like_others = common_ && std::chrono::abs(own - *common_) < *common_ / 8;
      if (!like_others && common_ && own % *common_ == Duration{}) {
        own = *common_;
        borrowers_.push_back(name);
      } else if (!like_others && own != Duration{}) {
        refuse(series.place, fmt::format("{} has readings {} or more apart, too few to show how long each lasts; set "
                                         "interval, such as 1h",
                                         in_quotes(name), format_duration(own)));
      }
    }
    if (own == Duration{}) {
      refuse(series.place, fmt::format("{} has readings at one time only, which does not show how long they last; set "
                                       "interval, such as 30m",
                                       in_quotes(name)));
    }
    const auto check = [&](Duration step) {
      if (step >= kShortestInterval && step <= kLongestInterval) return;
      refuse(series.place,
             fmt::format("{} has readings {} apart, but an interval is from 1m to 400d; {}", in_quotes(name),
                         format_duration(step),
                         step < kShortestInterval ? "export longer ones, or set measure to register if it counts up"
                                                  : "set interval"));
    };
    check(own);
    for (const Spacing::Change& change : spacing.changes()) {
      check(change.step);
      changes_.add([&] {
        return fmt::format("{} from {} to {} at {}", in_quotes(name),
                           format_duration(spacing.at(change.since - 1ns, false)), format_duration(change.step),
                           format_time(change.since));
      });
    }
    return spacing.changes().empty() ? own : Duration{};
  }

  static bool overlaps(const Series& series) {
    const Spacing& spacing = series.history.spacing;
    Duration shortest = series.interval != Duration{} ? series.interval : spacing.usual();
    for (const Spacing::Change& change : spacing.changes()) shortest = std::min(shortest, change.step);
    return spacing.least() >= kShortestInterval && spacing.least() < shortest / 4 * 3;
  }

  void check_stamps(const Series& series) const {
    const Duration first = series.interval != Duration{} ? series.interval : series.history.spacing.usual();
    if (series.lead != first) return;
    refuse({series.place.file},
           fmt::format("the times run from {} after a midnight up to a midnight, as they do if each marks the end of "
                       "its interval; set stamps to end if so, or else to start",
                       format_duration(series.lead)));
  }

  MeterContext& context_;
  SeriesList& list_;
  std::optional<Duration> set_;
  bool set_is_seen_ = false;
  std::optional<Duration> common_;
  Tally changes_;
  std::vector<std::string> borrowers_;
  std::vector<std::string> sparser_;
  std::vector<std::string> overlapping_;
};

}  // namespace

void find_registers(MeterContext& context) {
  SeriesList& list = context.series;
  const auto is_open = [&](const Series& s) { return s.measure == Measure::kEnergy && !list.form(s).market; };
  // The meters under one heading of a long table are judged together.
  std::map<std::uint32_t, std::pair<std::uint64_t, std::uint64_t>> moves;
  std::size_t moving = 0;
  std::size_t creeping = 0;
  for (const Series& series : list.all()) {
    if (!is_open(series)) continue;
    moves[series.form].first += series.history.rises;
    moves[series.form].second += series.history.falls;
    if (list.form(series).cumulative) continue;
    moving += series.history.rises + series.history.falls > 0 ? 1 : 0;
    creeping += creeps_up(series.history) ? 1 : 0;
  }

  std::vector<std::string> found;
  std::vector<std::string> overruled;
  std::vector<std::string> fallen;
  for (Series& series : list.all()) {
    const History& history = series.history;
    const bool rising = counts_up(history) || (creeps_up(history) && 2 * creeping > moving) ||
                        (list.form(series).reading && edges_up(history) && moves[series.form].second == 0);
    if (is_open(series) && context.options.readings != "auto") {
      if (counts_up(history)) overruled.push_back(list.name(series));
    } else if (is_open(series) && list.form(series).cumulative) {
      const auto [rises, falls] = moves[series.form];
      if (rises < 3 * falls || (history.falls > 10 && history.rises < 3 * std::uint64_t{history.falls})) {
        ask_for_readings(list, series, "is headed like a register, but often falls");
      }
      series.measure = Measure::kRegister;
      found.push_back(list.name(series));
    } else if (is_open(series) && rising) {
      ask_for_readings(list, series,
                       fmt::format("keeps rising, from {} to {}", history.first_value, history.last_value));
    }
    if (series.measure == Measure::kRegister && history.falls > 0) fallen.push_back(list.name(series));
  }

  Notes& notes = context.notes;
  if (!found.empty()) {
    notes.add(fmt::format("Read as registers that count up, by their headings and values: {}.", list_in_quotes(found)));
  }
  if (!overruled.empty()) {
    notes.add(fmt::format("These keep rising like registers, but measure is energy: {}.", list_in_quotes(overruled)));
  }
  if (!fallen.empty() && !context.options.has_modulus) {
    notes.add(
        fmt::format("Registers fall: {}. Unless the stream has modulus and max_power to tell a rollover from a "
                    "reset, each fall leaves its interval missing.",
                    list_in_quotes(fallen)));
  }
}

void settle_intervals(MeterContext& context) { IntervalFinder(context).run(); }

void check_clashes(MeterContext& context) {
  const SeriesList& list = context.series;
  std::uint64_t clashes = 0;
  std::vector<std::string> names;
  for (const Series& series : list.all()) {
    const History& history = series.history;
    if (series.measure == Measure::kLeftOut || history.clashes == 0) continue;
    clashes += history.clashes;
    names.push_back(list.name(series));
    const Form& form = list.form(series);
    const std::string found = fmt::format("{} has {} for a time at which it already has another",
                                          in_quotes(names.back()), count_of(history.clashes, "value"));
    if (form.lone && series.in_several_files && context.options.meter_name.empty() &&
        100 * std::uint64_t{history.clashes} > history.readings) {
      refuse({series.place.file},
             found + "; set meter_name to file if each file is a meter of its own, or to a name if all are one");
    }
    const bool many = history.clashes >= 10 && 4 * std::uint64_t{history.clashes} >= history.readings;
    if (many && !series.in_several_files && !form.market && series.measure != Measure::kTemperature &&
        context.options.table.tag_column == "auto" && context.options.table.layout != "wide") {
      refuse({series.place.file}, found +
                                      "; set tag_column to the column that names the meters, or to several such as "
                                      "'site+channel', and check that the times are in full");
    }
  }
  if (clashes == 0) return;
  context.notes.add(
      fmt::format("Found {} for a time that already had another, in {}; the last counts, unless it is "
                  "an estimate and the other is not.",
                  count_of(clashes, "value"), list_in_quotes(names)));
}

}  // namespace millwatch::files
