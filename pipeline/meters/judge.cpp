#include "pipeline/meters/judge.hpp"

#include <fmt/core.h>

#include "pipeline/core/text.hpp"

namespace millwatch::meters {
namespace {

using v1::Alarm;

const std::string kWeatherKey = "temperature";
/// One lost sample costs a day, which is no reason for an alarm.
constexpr int kMostDaysWithoutWeather = 2;

std::string word_for(Alarm::Kind kind) {
  std::string word = lower_case(Alarm::Kind_Name(kind));
  std::ranges::replace(word, '_', '-');
  return word;
}

}  // namespace

std::vector<std::string> Judge::trend_names() {
  return {"energy", "excess", "meters", "coverage", "scored_share", "late_readings", "dissimilarity", "rollover"};
}

void Judge::advance_to(Hour end) {
  Reach& reach = ledger_.reach;
  if (!reach.has_data() || end <= floor_div(reach.first, kHour)) return;
  const InStage timed(observer_, "alarms");
  if (reach.judged == kNever) reach.judged = floor_div(reach.first, kHour);
  watches_.resize(ledger_.places());
  while (reach.judged < end) {
    const Day day = config_.calendar.day_of(reach.judged);
    const Hour day_end = std::max(config_.calendar.start_of(day + 1), reach.judged + 1);
    const bool watching = take_hours(day, std::min(end, day_end));
    reach.judged = std::min(end, day_end);
    if (watching && reach.judged == day_end && Calendar::weekday(day + 1) == 0) {
      const InStage weekly(observer_, "peers");
      peers_.end_week(day_end);
    }
    if (!watching) {
      const Second next = ledger_.next_from(reach.judged * kHour - kLongestForHours);
      reach.judged = std::clamp(floor_div(next, kHour) - 1, reach.judged, end);
    }
    ledger_.forget_old();
  }
}

bool Judge::take_hours(Day day, Hour end) {
  const Hour from = ledger_.reach.judged;
  const Hour start = std::min(config_.calendar.start_of(day), from);
  const bool ends_day = end == config_.calendar.start_of(day + 1);
  if (ends_day) scorer_.begin(day);

  Totals totals;
  bool watching = false;
  const Hour first = ends_day ? start : from;
  std::vector<float> hours(end - first);
  for (int place = 0; place < ledger_.places(); ++place) {
    if (!ledger_[place].wanted) continue;
    ledger_[place].hours(first, hours);
    take_steps(place, std::span(hours).subspan(from - first));
    watching = watching || !watches_[place].is_idle();
    if (!watches_[place].is_started()) continue;
    ++totals.meters;
    if (ends_day) take_day(place, end, hours, totals);
  }
  publish_verdicts();
  if (ends_day && totals.meters > 0) publish_day(end, static_cast<int>(hours.size()), totals);
  return watching;
}

/// A register's step goes with the hour that it ends in.
void Judge::take_steps(int place, std::span<const float> hours) {
  const Account& account = ledger_[place];
  MeterWatch& watch = watches_[place];
  Hour next = ledger_.reach.judged;
  for (const RegisterStep& step : account.register_steps(next * kHour + 1, (next + std::ssize(hours)) * kHour + 1)) {
    const Hour hour = ceil_div(step.after.start, kHour) - 1;
    watch.take_hours(context(place), next, hours.first(hour - next));
    hours = hours.subspan(hour - next);
    next = hour;
    watch.take_step(context(place), hour, step);
    if (step.kind != RegisterStep::kRollover) continue;
    results_.events.trend(
        time_of_hour(hour),
        {.name = "rollover", .subject = account.name, .value = step.kwh, .unit = "kWh", .itemised = true});
  }
  watch.take_hours(context(place), next, hours);
}

void Judge::take_day(int place, Hour end, std::span<const float> hours, Totals& totals) {
  for (const float kwh : hours) {
    totals.kwh += std::isnan(kwh) ? 0 : kwh;
    totals.valid_hours += std::isnan(kwh) ? 0 : 1;
  }
  const DayScores scores = scorer_.score(place, hours);
  totals.scored += scores.day ? 1 : 0;
  totals.excess += watches_[place].take_day(context(place), end - 1, scores);
  if (config_.list_days && (scores.day || scores.night))
    scores.describe(ledger_[place].name, *results_.events.add(time_of_hour(end)).mutable_meter_day());
}

void Judge::publish_verdicts() {
  std::ranges::stable_sort(verdicts_, {}, &Verdict::hour);
  for (Verdict& verdict : std::exchange(verdicts_, {})) {
    const std::string& name = ledger_[verdict.place].name;
    const std::string key = word_for(verdict.kind) + "/" + name;
    if (!verdict.raised) {
      results_.alarms.clear(time_of_hour(verdict.hour), key, std::move(verdict.message));
      continue;
    }
    results_.alarms.raise(time_of_hour(verdict.hour), key,
                          {.kind = verdict.kind,
                           .subject = name,
                           .message = std::move(verdict.message),
                           .causes = {{.name = name, .change = verdict.kwh, .unit = "kWh"}},
                           .incident = results_.events.stream() + "/incident-" + incident_of(verdict)});
  }
}

std::string Judge::incident_of(const Verdict& verdict) {
  if (verdict.since != kNever) return fmt::format("{}-{}", ledger_[verdict.place].name, date_text(verdict.since));
  Hour& began = outages_.try_emplace(verdict.kind, kNever).first->second;
  if (verdict.hour - began > config_.incident_hours) began = verdict.hour;
  return fmt::format("{}-{}T{:02}", word_for(verdict.kind), date_text(floor_div(began, 24)), ring_place(began, 24));
}

void Judge::publish_day(Hour end, int hours, const Totals& totals) {
  const TimePoint time = time_of_hour(end);
  const auto meters = static_cast<double>(totals.meters);
  for (const TrendPoint& point : std::initializer_list<TrendPoint>{
           {.name = "energy", .value = totals.kwh, .unit = "kWh"},
           {.name = "excess", .value = totals.excess, .unit = "kWh"},
           {.name = "meters", .value = meters},
           {.name = "coverage", .value = static_cast<double>(totals.valid_hours) / (meters * hours)},
           {.name = "scored_share", .value = static_cast<double>(totals.scored) / meters},
           {.name = "late_readings", .value = static_cast<double>(std::exchange(ledger_.reach.late, 0))}}) {
    results_.events.trend(time, point);
  }

  if (!scorer_.lacks_temperature()) {
    days_without_weather_ = 0;
    results_.alarms.clear(time, kWeatherKey, "The outdoor temperature is back, and days are scored again");
  } else if (2 * totals.valid_hours > totals.meters * hours &&  // or it is part of an outage that has its own alarms
             ++days_without_weather_ >= kMostDaysWithoutWeather && !results_.alarms.active(kWeatherKey)) {
    results_.alarms.raise(
        time, kWeatherKey,
        {.kind = Alarm::NOT_MONITORING,
         .message = fmt::format("'{}' has lacked hours on {} in a row, so no meter's use is judged; send a temperature "
                                "for each hour, or set temperature to none",
                                printable(config_.temperature), count_of(days_without_weather_, "day")),
         .incident = fmt::format("{}/incident-temperature-{}", results_.events.stream(),
                                 date_text(config_.calendar.day_of(end - 1)))});
  }
}

void Judge::follow_settings() {
  const Hour now = ledger_.reach.judged;
  for (int place = 0; place < std::ssize(watches_); ++place) {
    if (!ledger_[place].wanted) watches_[place].end(context(place), now, "is no longer watched");
  }
  publish_verdicts();
  if (config_.temperature.empty() && results_.alarms.active(kWeatherKey))
    results_.alarms.clear(time_of_hour(now), kWeatherKey, "Days are scored without the temperature now");
}

std::pair<double, int> Judge::excess(int place) const {
  if (place >= std::ssize(watches_)) return {};
  return watches_[place].excess(config_.calendar.day_of(ledger_.reach.window_end() - kWindowHours));
}

void Judge::describe(int place, v1::Meter& meter) const {
  const auto [kwh, days] = excess(place);
  meter.set_excess_kwh(kwh);
  meter.set_excess_days(days);
  if (const auto distance = peers_.dissimilarity(place)) meter.set_dissimilarity(*distance);
  if (place < std::ssize(watches_) && watches_[place].last_day().date != kNever)
    watches_[place].last_day().describe(meter.name(), *meter.mutable_last_day());
}

}  // namespace millwatch::meters
