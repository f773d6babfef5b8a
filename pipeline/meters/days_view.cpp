#include "pipeline/meters/days_view.hpp"

#include <numeric>

#include "millwatch/v1/views.pb.h"
#include "pipeline/core/algebra.hpp"
#include "pipeline/meters/day_scorer.hpp"

namespace millwatch::meters {
namespace {

constexpr int kMostDays = 120;

Hour hour_of(TimePoint time) { return floor_div(seconds_of(time.time_since_epoch()), kHour); }

void add_day(double time, const std::optional<Score>& score, const DayRule& rule, v1::Series& out) {
  out.add_times(time);
  out.add_mean(score ? score->value : NAN);
  out.add_expected(score ? score->expected : NAN);
  out.add_margin(score ? rule.limit(score->expected, score->spread) : NAN);
}

}  // namespace

void describe_days(const MeterConfig& config, Ledger& ledger, int place, const std::set<Day>& stuck,
                   const Period& period, v1::View& view) {
  const Reach& reach = ledger.reach;
  if (reach.judged == kNever) return;
  const Calendar& calendar = config.calendar;
  const Day end = calendar.day_of(std::min(reach.judged, hour_of(period.end)));
  const Hour first_hour = std::max(hour_of(period.start), floor_div(std::max(reach.first, reach.kept_from), kHour));

  v1::Series& days = *view.add_days();
  v1::Series& nights = *view.add_days();
  days.set_name("day");
  nights.set_name("night");
  for (v1::Series* series : {&days, &nights}) series->set_unit("kW");
  const auto scorer = std::make_unique<DayScorer>(config, ledger, DayScorer::kBystander);
  std::vector<float> hours;
  for (Day day = std::max(calendar.day_of(first_hour), end - kMostDays); day < end; ++day) {
    const Hour start = calendar.start_of(day);
    hours.resize(calendar.start_of(day + 1) - start);
    ledger[place].hours(start, hours);
    scorer->begin(day);
    const DayScores scores = scorer->score(place, hours, stuck);
    add_day(static_cast<double>((start + 12) * kHour), scores.day, config.day, days);
    add_day(static_cast<double>((start + 3) * kHour), scores.night, config.night, nights);
  }
}

void describe_profiles(const Calendar& calendar, const v1::Meter& meter, v1::View& view) {
  std::array<std::array<std::vector<double>, 24>, 2> by_hour;
  for (Hour hour = hour_of(time_of(meter.first_hour())); const float kwh : meter.hours_kwh()) {
    const Day day = calendar.day_of(hour);
    const bool off = Calendar::weekday(day) >= 5 || calendar.is_holiday(day);
    if (!std::isnan(kwh)) by_hour[off ? 1 : 0][calendar.hour_of_day(hour)].push_back(kwh);
    ++hour;
  }
  for (const char* name : {"working days", "other days"}) {
    auto& hours = by_hour[view.profiles_size()];
    v1::Series& series = *view.add_profiles();
    series.set_name(name);
    series.set_unit("kW");
    for (std::vector<double>& values : hours) {
      series.add_times(series.times_size());
      series.add_mean(values.empty() ? NAN : std::reduce(values.begin(), values.end()) / std::ssize(values));
      series.add_low(values.empty() ? NAN : quantile(values, 0.1));
      series.add_high(values.empty() ? NAN : quantile(values, 0.9));
    }
  }
}

void cut_hours(const Period& period, v1::Meter& meter) {
  auto& hours = *meter.mutable_hours_kwh();
  if (hours.empty()) return;
  const Hour first = hour_of(time_of(meter.first_hour()));
  hours.Truncate(static_cast<int>(std::clamp<Hour>(hour_of(period.end) - first, 0, hours.size())));
  const Hour early = std::clamp<Hour>(hour_of(period.start) - first, 0, hours.size());
  hours.erase(hours.begin(), hours.begin() + early);
  set_time(*meter.mutable_first_hour(), time_of_hour(first + early));
}

}  // namespace millwatch::meters
