#include "pipeline/meters/judge.hpp"

#include <fmt/core.h>

#include "pipeline/core/text.hpp"

namespace millwatch::meters {
namespace {

using v1::Alarm;

const std::string kWeatherKey = "temperature";
/// One lost sample costs a day, which is no reason for an alarm.
constexpr int kMostDaysWithoutWeather = 2;
/// Fixed, so that sums do not depend on the number of processors.
constexpr int kPartMeters = 512;

std::string word_for(Alarm::Kind kind) {
  std::string word = lower_case(Alarm::Kind_Name(kind));
  std::ranges::replace(word, '_', '-');
  return word;
}

}  // namespace

void Judge::Findings::add(Findings& later) {
  events.append(later.events.take());
  std::ranges::move(later.verdicts, std::back_inserter(verdicts));
  totals.kwh += later.totals.kwh;
  totals.meters += later.totals.meters;
  totals.scored += later.totals.scored;
  totals.valid_hours += later.totals.valid_hours;
  excess += later.excess;
  watching |= later.watching;
}

std::vector<std::string> Judge::trend_names() {
  return {"energy", "excess", "meters", "valid_share", "scored_share", "late_readings", "dissimilarity", "rollover"};
}

void Judge::advance_to(Hour end) {
  Reach& reach = ledger_.reach;
  if (!reach.has_data() || end <= floor_div(reach.begin, kHour)) return;
  const InStage timed(observer_, "alarms");
  if (reach.judged == kNever) reach.judged = floor_div(reach.begin, kHour);
  watches_.resize(ledger_.places());
  while (reach.judged < end) {
    end_week();
    const Day day = config_.calendar.day_of(reach.judged);
    const Hour day_end = std::max(config_.calendar.start_of(day + 1), reach.judged + 1);
    const bool watching = take_hours(day, std::min(end, day_end));
    reach.judged = std::min(end, day_end);
    if (watching && reach.judged == day_end && Calendar::weekday(day + 1) == 0) week_end_ = day_end;
    if (!watching) {
      const Second next = ledger_.next_from(reach.judged * kHour - kLongestForHours);
      reach.judged = std::clamp(floor_div(next, kHour) - 1, reach.judged, end);
    }
    ledger_.forget_old([&](int place) {
      Findings found(results_);
      watches_[place].forget(context(place, found), reach.judged);
      publish(found);
    });
  }
}

void Judge::end_week() {
  if (week_end_ == kNever) return;
  const InStage timed(observer_, "peers");
  peers_.end_week(std::exchange(week_end_, kNever));
}

bool Judge::take_hours(Day day, Hour end) {
  const Hour from = ledger_.reach.judged;
  const Hour start = std::min(config_.calendar.start_of(day), from);
  const bool ends_day = end == config_.calendar.start_of(day + 1);
  if (ends_day) scorer_.begin(day);

  const Hour first = ends_day ? start : from;
  std::vector<Findings> parts((ledger_.places() + kPartMeters - 1) / kPartMeters, Findings(results_));
  const auto take_part = [&](std::size_t part) {
    Findings& found = parts[part];
    std::vector<float> hours(end - first);
    const int begin = static_cast<int>(part) * kPartMeters;
    for (int place = begin; place < std::min(begin + kPartMeters, ledger_.places()); ++place) {
      if (!ledger_[place].wanted) continue;
      ledger_[place].hours(first, hours);
      show_hours(context(place, found), from, std::span(hours).subspan(from - first), found);
      found.watching |= !watches_[place].is_idle();
      if (!watches_[place].is_started()) continue;
      ++found.totals.meters;
      if (!ends_day) continue;
      found.totals.scored += take_day(place, day, end, hours, found) ? 1 : 0;
      for (const float kwh : hours) {
        found.totals.kwh += std::isnan(kwh) ? 0 : kwh;
        found.totals.valid_hours += std::isnan(kwh) ? 0 : 1;
      }
    }
  };
  // A day that was held takes the scorer back for a moment, which all meters share.
  const bool alone = ends_day && std::ranges::any_of(watches_, &MeterWatch::has_held);
  (alone ? kAlone : crew_).share(parts.size(), kValuesPerReading * watches_.size() * (end - first), take_part);

  Findings all(results_);
  for (Findings& part : parts) all.add(part);
  publish(all);
  if (ends_day && all.totals.meters > 0) publish_day(end, static_cast<int>(end - first), all.totals);
  return all.watching;
}

/// A register's step goes with the hour that it ends in.
void Judge::show_hours(const MeterWatch::Context& context, Hour from, std::span<const float> hours, Findings& found) {
  MeterWatch& watch = watches_[context.place];
  for (const RegisterStep& step :
       context.account.register_steps(from * kHour + 1, (from + std::ssize(hours)) * kHour + 1)) {
    const Hour hour = ceil_div(step.after.start, kHour) - 1;
    watch.take_hours(context, from, hours.first(hour - from));
    hours = hours.subspan(hour - from);
    from = hour;
    if (!watch.take_step(context, hour, step) || step.kind != RegisterStep::kRollover) continue;
    found.events.trend(
        time_of_hour(hour),
        {.name = "rollover", .subject = context.account.name, .value = step.kwh, .unit = "kWh", .itemised = true});
  }
  watch.take_hours(context, from, hours);
}

/// What a night has wasted depends on the rest of its day, so a day that a late batch has cut waits for the next.
bool Judge::take_day(int place, Day day, Hour end, std::span<const float> hours, Findings& found) {
  MeterWatch& watch = watches_[place];
  const bool waits = watch.awaits(end - 1);
  if (waits && std::ranges::all_of(hours, [](float kwh) { return std::isnan(kwh); })) return false;
  if (const Day held = watch.take_held(); held != kNever && held < day) {
    const Hour start = config_.calendar.start_of(held);
    std::vector<float> cut(config_.calendar.start_of(held + 1) - start);
    ledger_[place].hours(start, cut);
    scorer_.begin(held);
    score_day(place, start + std::ssize(cut), cut, found);
    scorer_.begin(day);
  }
  if (waits) watch.hold(day);
  return !waits && score_day(place, end, hours, found);
}

bool Judge::score_day(int place, Hour end, std::span<const float> hours, Findings& found) {
  DayScores scores = scorer_.score(place, hours, stuck_days(place));
  watches_[place].keep_new(scores);
  found.excess += watches_[place].take_day(context(place, found), end - 1, scores);
  if (config_.list_days && (scores.day || scores.night))
    scores.describe(ledger_[place].name, *found.events.add(time_of_hour(end)).mutable_meter_day());
  return scores.day.has_value();
}

bool Judge::fit_ahead() {
  if (ledger_.reach.judged == kNever) return false;
  scorer_.begin(config_.calendar.day_of(ledger_.reach.judged));
  if (std::exchange(fitted_edition_, scorer_.edition()) != scorer_.edition()) fitted_ = 0;
  for (const int end = std::min(fitted_ + kPartMeters, ledger_.places()); fitted_ < end; ++fitted_) {
    if (is_started(fitted_)) scorer_.fit_ahead(fitted_);
  }
  return fitted_ < ledger_.places();
}

void Judge::catch_up() {
  const std::vector<int> late = ledger_.take_late();
  const Second weather = std::exchange(ledger_.outdoor_changes().late, INT64_MAX);
  if (late.empty() && weather == INT64_MAX) return;
  const InStage timed(observer_, "alarms");
  const Hour judged = ledger_.reach.judged;
  watches_.resize(ledger_.places());

  Findings found(results_);
  std::map<int, Hour> changed;
  std::vector<float> hours;
  for (const int place : late) {
    MeterWatch& watch = watches_[place];
    const Hour from = changed[place] = floor_div(std::exchange(ledger_.changes(place).late, INT64_MAX), kHour);
    if (!ledger_[place].wanted) continue;
    MeterWatch::Context again = context(place, found);
    again.keep_silent = watch.is_silent();
    const Hour first = watch.rewind(from);
    hours.resize(judged - first);
    ledger_[place].hours(first, hours);
    show_hours(again, first, hours, found);
    watch.catch_up(again, judged - 1);
  }
  for (int place = 0; weather != INT64_MAX && place < ledger_.places(); ++place) {
    Hour& from = changed.try_emplace(changed.end(), place, judged)->second;
    from = std::min(from, floor_div(weather, kHour));
  }
  std::multimap<Day, int> days;
  for (const auto& [place, from] : changed) {
    if (is_started(place)) days.emplace(std::max(config_.calendar.day_of(from), watches_[place].next_day()), place);
  }
  catch_up_days(days, found);
  publish(found);
  if (weather == INT64_MAX) return;
  scorer_.begin(config_.calendar.day_of(judged) - 1);
  expect_weather(judged, false);
}

void Judge::catch_up_days(const std::multimap<Day, int>& late, Findings& found) {
  if (late.empty()) return;
  const Calendar& calendar = config_.calendar;
  for (Day day = late.begin()->first; day < calendar.day_of(ledger_.reach.judged); ++day) {
    scorer_.begin(day);
    if (scorer_.lacks_temperature()) continue;
    const Hour start = calendar.start_of(day);
    std::vector<float> hours(calendar.start_of(day + 1) - start);
    for (const auto& [first, place] : std::ranges::subrange(late.begin(), late.upper_bound(day))) {
      ledger_[place].hours(start, hours);
      take_day(place, day, start + std::ssize(hours), hours, found);
    }
  }
}

void Judge::publish(Findings& found) {
  excess_ += found.excess;
  results_.events.append(found.events.take());
  std::ranges::stable_sort(found.verdicts, {}, &Verdict::hour);
  for (Verdict& verdict : found.verdicts) {
    const std::string& name = ledger_[verdict.place].name;
    const std::string key = word_for(verdict.kind) + "/" + name;
    if (!verdict.raised) {
      results_.alarms.clear(time_of_hour(verdict.hour), key, std::move(verdict.message));
      continue;
    }
    results_.alarms.raise(
        time_of_hour(verdict.hour), key,
        {.kind = verdict.kind,
         .subject = name,
         .message = std::move(verdict.message),
         .causes = {{.name = name, .change = verdict.kwh, .unit = "kWh"}},
         .incident = results_.events.stream() + "/incident-" + incident_of(verdict),
         .began = verdict.began != kNever ? std::optional(time_of_hour(verdict.began)) : std::nullopt});
  }
}

std::string Judge::incident_of(const Verdict& verdict) {
  if (verdict.since != kNever) return fmt::format("{}-{}", ledger_[verdict.place].name, date_text(verdict.since));
  std::set<Hour>& outages = outages_[verdict.kind];
  outages.erase(outages.begin(), outages.lower_bound(verdict.hour - kWindowHours));
  const auto near = outages.lower_bound(verdict.hour - config_.incident_hours);
  const Hour began = near != outages.end() && *near <= verdict.hour + config_.incident_hours ? *near : verdict.hour;
  outages.insert(began);
  return fmt::format("{}-{}T{:02}", word_for(verdict.kind), date_text(floor_div(began, 24)), ring_place(began, 24));
}

void Judge::publish_day(Hour end, int hours, const Totals& totals) {
  const TimePoint time = time_of_hour(end);
  const auto meters = static_cast<double>(totals.meters);
  for (const TrendPoint& point : std::initializer_list<TrendPoint>{
           {.name = "energy", .value = totals.kwh, .unit = "kWh"},
           {.name = "excess", .value = std::exchange(excess_, 0), .unit = "kWh"},
           {.name = "meters", .value = meters},
           {.name = "valid_share", .value = static_cast<double>(totals.valid_hours) / (meters * hours)},
           {.name = "scored_share", .value = static_cast<double>(totals.scored) / meters},
           {.name = "late_readings", .value = static_cast<double>(std::exchange(ledger_.reach.late, 0))}}) {
    results_.events.trend(time, point);
  }
  expect_weather(end, 2 * totals.valid_hours > totals.meters * hours);
}

/// Of the day that the scorer has begun. Without the meters, it is part of an outage that has its own alarms.
void Judge::expect_weather(Hour end, bool meters_read) {
  const TimePoint time = time_of_hour(end);
  AlarmBoard& alarms = results_.alarms;
  const bool lacks = scorer_.lacks_temperature();
  const bool was_away = days_without_weather_ >= kMostDaysWithoutWeather;
  days_without_weather_ = lacks ? days_without_weather_ + (meters_read ? 1 : 0) : 0;
  const bool is_away = days_without_weather_ >= kMostDaysWithoutWeather;
  if (lacks && !is_away) return;
  if (!lacks && !scorer_.lacks_past_temperatures())
    return alarms.clear(time, kWeatherKey, "The outdoor temperature is back, and days are scored again");

  const std::string name = printable(config_.temperature);
  Finding finding{
      .kind = Alarm::NOT_MONITORING,
      .message = lacks ? fmt::format("'{}' has lacked hours on {} in a row, so no meter's use is judged; send a "
                                     "temperature for each hour, or set temperature to none and exclude it",
                                     name, count_of(days_without_weather_, "day"))
                       : fmt::format("'{}' has lacked hours on over half of four recent weeks, so use cannot be judged "
                                     "on some days of the next three; send the temperatures that are missing",
                                     name),
      .incident = fmt::format("{}/incident-temperature-{}", results_.events.stream(),
                              date_text(config_.calendar.day_of(end - 1)))};
  if (alarms.active(kWeatherKey)) {
    if (is_away != was_away) alarms.replace(time, kWeatherKey, std::move(finding), is_away);
  } else if (meters_read) {
    alarms.raise(time, kWeatherKey, std::move(finding));
  }
}

void Judge::follow_settings() {
  const Hour now = ledger_.reach.judged;
  Findings found(results_);
  watches_.resize(ledger_.places());
  for (int place = 0; place < ledger_.places(); ++place)
    watches_[place].follow_settings(context(place, found), ledger_.reach);
  publish(found);
  if (config_.temperature.empty() && results_.alarms.active(kWeatherKey))
    results_.alarms.clear(time_of_hour(now), kWeatherKey, "Days are scored without the temperature now");
}

std::pair<double, int> Judge::excess(int place) const {
  if (place >= std::ssize(watches_)) return {};
  return watches_[place].excess(first_day());
}

void Judge::describe(int place, v1::Meter& meter) const {
  const auto [kwh, days] = excess(place);
  meter.set_excess_kwh(kwh);
  meter.set_excess_days(days);
  if (const auto distance = peers_.dissimilarity(place)) meter.set_dissimilarity(*distance);
  if (place >= std::ssize(watches_) || watches_[place].last_day().date == kNever) return;
  watches_[place].last_day().describe(meter.name(), *meter.mutable_last_day());
  meter.set_scored_days(watches_[place].scored_days().count_from(first_day()));
}

}  // namespace millwatch::meters
