#include "pipeline/meters/meter_watch.hpp"

#include <fmt/core.h>

#include "pipeline/core/text.hpp"

namespace millwatch::meters {
namespace {

using v1::Alarm;

constexpr int kUsualHours = 14 * 24;
constexpr int kHabitHours = 28 * 24;
/// A register that keeps failing is one alarm.
constexpr int kSoundHours = 24;
/// So long after a backlog, another is expected.
constexpr int kTardyHours = 7 * 24;

/// A fit may expect less than nothing, but no more can be wasted than was used.
double rise_of(const Score& score) { return score.value - std::max(score.expected, std::min(0.0, score.value)); }

std::string kwh_text(double kwh) { return rough_amount(kwh, "kWh"); }

std::string use_text(Alarm::Kind kind, const std::string& name, const Score& score, std::size_t days, double kwh) {
  if (kind == Alarm::NIGHT_HIGH) {
    return fmt::format(
        "{} drew {} at night where {} was expected, and has been high for {}: {} extra so far, and {} "
        "a day if it lasts round the clock",
        name, rough_amount(score.value, "kW"), rough_amount(score.expected, "kW"), count_of(days, "night"),
        kwh_text(kwh), kwh_text(24 * (score.value - score.expected)));
  }
  return fmt::format("{} used {} in a day where {} was expected, and has been {} for {}: {} {} so far", name,
                     kwh_text(score.value * score.hours), kwh_text(score.expected * score.hours),
                     kind == Alarm::DAY_HIGH ? "high" : "low", count_of(days, "day"), kwh_text(kwh),
                     kind == Alarm::DAY_HIGH ? "extra" : "less");
}

std::string register_text(const Account& account, const RegisterStep& step) {
  const std::string change = fmt::format("from {:.10g} to {:.10g} kWh", step.before.value, step.after.value);
  if (step.kind == RegisterStep::kTooFast)
    return fmt::format("The register of {} rose {}, {}", account.name, change,
                       std::isinf(account.limits.max_power) ? "far faster than before; if it can, set max_power"
                                                            : "which is faster than max_power");
  return fmt::format("The register of {} fell {}, {}", account.name, change,
                     account.limits.modulus > 0
                         ? "which no rollover explains"
                         : "so it was reset or misread; if it rolled over, set modulus and max_power");
}

}  // namespace

void ScoredDays::add(Day day) {
  for (Day gone = std::max(last_ + 1, day - kRoom); gone < day; ++gone)
    words_[ring_place(gone, kRoom) / 64] &= ~(1ULL << ring_place(gone, 64));
  last_ = std::max(last_, day);
  words_[ring_place(day, kRoom) / 64] |= 1ULL << ring_place(day, 64);
}

int ScoredDays::count_from(Day from) const {
  int count = 0;
  for (Day day = std::max(from, last_ - kRoom + 1); day <= last_; ++day)
    count += static_cast<int>(words_[ring_place(day, kRoom) / 64] >> ring_place(day, 64) & 1);
  return count;
}

Hour MeterWatch::rewind(Hour changed) {
  if (missing_ > 0) backlog_ = next_.hour + std::exchange(missing_, 0);
  return is_started() ? next_.hour : std::max(next_.hour, changed);
}

bool MeterWatch::awaits(Hour hour) const { return hour >= next_.hour && hour < backlog_ + kTardyHours; }

void MeterWatch::catch_up(const Context& context, Hour hour) {
  if (missing_ > 0 || !std::exchange(silent_, false)) return;
  context.out.push_back({hour, context.place, Alarm::SILENT, false,
                         fmt::format("{} reads again; its readings came after they were due", context.account.name)});
}

void MeterWatch::take_hours(const Context& context, Hour first, std::span<const float> hours) {
  for (Hour hour = first; const float kwh : hours) {
    if (!std::isnan(kwh)) {
      take_valid(context, hour, kwh);
    } else if (is_started()) {
      take_missing(context, hour);
    } else if (!is_idle() && hour - bad_read_ >= kWindowHours) {
      forget(context, hour);
    }
    ++hour;
  }
}

void MeterWatch::take_missing(const Context& context, Hour hour) {
  if (hour < dropped_until_) return;
  if (++missing_ >= kWindowHours) return forget(context, hour);
  if (missing_ < context.config.missing_hours) return;
  if (!awaits(hour)) clear_stuck(context, hour, "has no reading");
  if (std::exchange(silent_, true)) return;
  const double kwh = std::abs(usual_) * missing_;
  context.out.push_back(
      {hour, context.place, Alarm::SILENT, true,
       fmt::format("{} has had no valid hour since {}: about {} have gone unmetered", context.account.name,
                   format_time(time_of_hour(hour + 1 - missing_)), kwh_text(kwh)),
       kwh, kNever, hour + 1 - missing_});
}

void MeterWatch::take_valid(const Context& context, Hour hour, float kwh) {
  const std::string& name = context.account.name;
  next_.hour = hour + 1;
  if (!context.keep_silent && std::exchange(silent_, false)) {
    context.out.push_back({hour, context.place, Alarm::SILENT, false,
                           fmt::format("{} reads again after {}, in which about {} went unmetered", name,
                                       count_of(missing_, "hour"), kwh_text(std::abs(usual_) * missing_))});
  }
  follow_run(context, hour, kwh);
  missing_ = 0;
  if (same_ > 2 && !excused_) return;  // it may be stuck
  valid_hours_ = std::min(valid_hours_ + 1, kUsualHours);
  usual_ += (kwh - usual_) / valid_hours_;
}

void MeterWatch::follow_run(const Context& context, Hour hour, float kwh) {
  if (kwh != value_ || (missing_ > 0 && !stuck_)) {
    clear_stuck(context, hour, "moves again");
    same_ = 0;
    // A gap must not make a fault its own habit.
    excused_ = (kwh != value_ || excused_) && plateau_ >= hour - kHabitHours;
  }
  ++same_;
  value_ = kwh;
  if (2 * same_ >= context.config.stuck_hours) plateau_ = hour;
  if (same_ >= context.config.stuck_hours && !excused_ && !std::exchange(stuck_, true)) {
    const double at_stake = std::abs(usual_) * same_;
    context.out.push_back({hour, context.place, Alarm::STUCK, true,
                           fmt::format("{} has read {} kWh for {} in a row, in which it usually uses about {}",
                                       context.account.name, kwh, count_of(same_, "hour"), kwh_text(at_stake)),
                           at_stake, kNever, hour - same_});
    std::erase_if(stuck_spans_, [&](const auto& span) { return span.second.last < hour - kWindowHours; });
    stuck_spans_[hour].first = hour + 1 - same_;
  }
  if (stuck_) stuck_spans_.rbegin()->second.last = hour;
}

void MeterWatch::clear_stuck(const Context& context, Hour hour, std::string_view how) {
  if (!std::exchange(stuck_, false)) return;
  context.out.push_back(
      {hour, context.place, Alarm::STUCK, false,
       fmt::format("{} {} after {} at one value, in which it usually uses about {}", context.account.name, how,
                   count_of(same_, "hour"), kwh_text(std::abs(usual_) * same_))});
}

bool MeterWatch::was_stuck(Hour hour) const {
  const auto next = stuck_spans_.upper_bound(hour);
  return next != stuck_spans_.begin() && std::prev(next)->second.last >= hour;
}

std::set<Day> MeterWatch::stuck_days(const Calendar& calendar) const {
  std::set<Day> days;
  for (const auto& [raised, run] : stuck_spans_) {
    const Day end = calendar.day_of(run.last + 1);
    for (Day day = calendar.day_of(run.first - 1) + 1; day < end; ++day) days.insert(days.end(), day);
  }
  return days;
}

bool MeterWatch::take_step(const Context& context, Hour hour, const RegisterStep& step) {
  if (step.after.start < next_.read) return false;
  next_.read = step.after.start + 1;
  if (step.is_valid()) {
    if (bad_read_ == kNever || hour - bad_read_ < kSoundHours) return true;
    bad_read_ = kNever;
    context.out.push_back({hour, context.place, Alarm::REGISTER, false,
                           fmt::format("The register of {} has counted soundly for a day", context.account.name)});
  } else if (step.kind != RegisterStep::kReturn && std::exchange(bad_read_, hour) == kNever) {
    const double kwh = std::abs(usual_) * static_cast<double>(step.after.start - step.before.start) / kHour;
    context.out.push_back({hour, context.place, Alarm::REGISTER, true,
                           fmt::format("{}. {} in between cannot be counted", register_text(context.account, step),
                                       is_started() ? "About " + kwh_text(kwh) : "What it used"),
                           kwh});
  }
  return true;
}

void MeterWatch::keep_new(DayScores& scores) const {
  if (scores.date < next_.day) scores.day.reset();
  if (scores.date < next_.night) scores.night.reset();
}

double MeterWatch::take_day(const Context& context, Hour last_hour, const DayScores& scores) {
  const MeterConfig& config = context.config;
  const auto& [date, day, night] = scores;
  if (day) next_.day = date + 1;
  if (night) next_.night = date + 1;
  if (day || night) scored_days_.add(date);
  if ((day || night) && date >= last_day_.date) last_day_ = scores;
  excess_.erase(excess_.begin(), excess_.lower_bound(date - kWindowHours / 24));
  double added = 0;
  const double extra = day ? rise_of(*day) * day->hours : 0;
  if (day) {
    added += follow(context, last_hour, date, high_, {Alarm::DAY_HIGH, config.day, *day, extra});
    follow(context, last_hour, date, low_, {Alarm::DAY_LOW, config.day, *day, -extra});
  }
  if (night) {
    // A higher base load runs all day, as far as the day's total bears that out.
    const double rise = rise_of(*night);
    const double kwh = std::max(rise * night->hours, std::min(extra, rise * (day ? day->hours : 0)));
    added += follow(context, last_hour, date, night_, {Alarm::NIGHT_HIGH, config.night, *night, kwh});
  }
  return added;
}

double MeterWatch::follow(const Context& context, Hour hour, Day day, DailyAlarm& alarm, const Finding& finding) {
  const Score& score = finding.score;
  const bool low = finding.kind == Alarm::DAY_LOW;
  const std::string& name = context.account.name;
  // The fit of one that is stuck at 0 sinks below that.
  const double rise = was_stuck(hour) ? rise_of(score) : score.value - score.expected;
  if ((low ? score.expected - score.value : rise) <= finding.rule.limit(score.expected, score.spread)) {
    alarm.off.clear();
    if (!alarm.raised || ++alarm.normal_days < context.config.clear_run) return 0;
    context.out.push_back({hour, context.place, finding.kind, false,
                           fmt::format("{} has not been {} for {}; it used {} {} in all", name, low ? "low" : "high",
                                       count_of(alarm.normal_days, finding.kind == Alarm::NIGHT_HIGH ? "night" : "day"),
                                       kwh_text(alarm.kwh), low ? "less" : "extra")});
    alarm = {};
    return 0;
  }
  alarm.normal_days = 0;
  alarm.off[day] = static_cast<float>(finding.kwh);
  if (!alarm.raised && std::ssize(alarm.off) < finding.rule.run) return 0;

  double added = 0;
  for (const auto& [date, kwh] : alarm.off) {
    alarm.kwh += kwh;
    // What a stuck meter shows was not used, and a day that both alarms have counts once.
    if (low || was_stuck(hour) || kwh <= excess_[date]) continue;
    added += kwh - std::exchange(excess_[date], kwh);
  }
  if (!high_.raised && !low_.raised && !night_.raised) trouble_since_ = alarm.off.begin()->first;
  if (!std::exchange(alarm.raised, true)) {
    context.out.push_back({hour, context.place, finding.kind, true,
                           use_text(finding.kind, name, score, alarm.off.size(), alarm.kwh), alarm.kwh, trouble_since_,
                           context.config.calendar.start_of(alarm.off.begin()->first)});
  }
  alarm.off.clear();
  return added;
}

void MeterWatch::follow_settings(const Context& context, const Reach& reach) {
  if (context.account.wanted) {
    if (!std::exchange(left_out_, false)) return;
    dropped_until_ = std::max(reach.judged, ceil_div(reach.offered(), kHour));
    missing_ = same_ = 0;
  } else if (!context.account.name.empty() && !std::exchange(left_out_, true)) {
    clear_all(context, reach.judged, "is no longer watched");
  }
}

void MeterWatch::clear_all(const Context& context, Hour hour, std::string_view why) {
  for (const auto& [kind, raised] : {std::pair(Alarm::DAY_HIGH, high_.raised),
                                     {Alarm::DAY_LOW, low_.raised},
                                     {Alarm::NIGHT_HIGH, night_.raised},
                                     {Alarm::STUCK, stuck_},
                                     {Alarm::SILENT, silent_},
                                     {Alarm::REGISTER, bad_read_ != kNever}}) {
    if (raised)
      context.out.push_back({hour, context.place, kind, false, fmt::format("{} {}", context.account.name, why)});
  }
  high_ = low_ = night_ = {};
  stuck_ = silent_ = false;
  bad_read_ = kNever;
}

void MeterWatch::forget(const Context& context, Hour hour) {
  clear_all(context, hour, "has had no valid hour for a year, and is forgotten");
  const auto next = next_;
  *this = {};
  next_ = next;
}

std::pair<double, int> MeterWatch::excess(Day from) const {
  std::pair<double, int> sum{};
  for (auto day = excess_.lower_bound(from); day != excess_.end(); ++day)
    sum = {sum.first + day->second, sum.second + 1};
  return sum;
}

}  // namespace millwatch::meters
