#include "pipeline/meters/day_scorer.hpp"

#include <numeric>
#include <ranges>

namespace millwatch::meters {
namespace {

/// Days before the one that is scored. The last week is left out, so that a fault does not become its own measure.
constexpr int kOldest = 364;
constexpr int kOldestRecent = 35;
constexpr int kNewest = 8;
constexpr int kRecent = kOldestRecent - kNewest + 1;
constexpr int kLeastRecent = 14;
constexpr double kMildDay = 15;
constexpr double kSigmaPerDeviation = 1.4826;
constexpr std::uint64_t kAllHours = ~std::uint64_t{0};

/// NaN if one is missing.
std::pair<double, int> mean_of(std::span<const float> hours, std::uint64_t chosen) {
  double sum = 0;
  int count = 0;
  for (std::size_t i = 0; i < hours.size(); ++i) {
    if ((chosen >> i & 1) == 0) continue;
    sum += hours[i];
    ++count;
  }
  return {count > 0 ? sum / count : NAN, count};
}

}  // namespace

void DayScores::describe(const std::string& meter, v1::MeterDay& out) const {
  const auto fill = [](const Score& score, v1::MeterDay::Score& to) {
    to.set_value(score.value);
    to.set_expected(score.expected);
    to.set_spread(score.spread);
  };
  out.set_meter(meter);
  out.set_date(date_text(date));
  if (day) fill(*day, *out.mutable_day());
  if (night) fill(*night, *out.mutable_night());
}

float odd_above(std::vector<float> sizes) {
  constexpr int kMostOdd = 7;
  constexpr float kFactor = 20;
  if (sizes.size() < kLeastRecent) return INFINITY;
  std::ranges::nth_element(sizes, sizes.begin() + kMostOdd, std::greater());
  return sizes[kMostOdd] > 0 ? kFactor * sizes[kMostOdd] : INFINITY;
}

DayScorer::SiteDay DayScorer::describe(Day day) const {
  const Calendar& calendar = config_.calendar;
  SiteDay site{day, calendar.start_of(day)};
  site.hours = static_cast<int>(calendar.start_of(day + 1) - site.start);
  for (int i = 0; i < site.hours; ++i) {
    if (const int hour = calendar.hour_of_day(site.start + i); hour >= 1 && hour <= 4) site.night |= 1ULL << i;
  }
  const std::vector<double> outdoor = ledger_.temperatures(site.start, site.hours);
  const double mean =
      config_.temperature.empty() ? kMildDay : std::accumulate(outdoor.begin(), outdoor.end(), 0.0) / site.hours;
  site.lacks_temperature = std::isnan(mean);
  if (site.lacks_temperature || calendar.is_holiday(day)) return site;
  site.columns = {1, Calendar::weekday(day) == 5 ? 1.0 : 0, Calendar::weekday(day) == 6 ? 1.0 : 0,
                  std::max(0.0, kMildDay - mean), std::max(0.0, mean - kMildDay)};
  return site;
}

void DayScorer::begin(Day day) {
  histories_.resize(ledger_.places());
  const Second changed = take_change(ledger_.outdoor_changes());
  for (SiteDay& site : site_days_) {
    if (changed < (site.start + site.hours) * kHour) site.day = kNever;
  }
  const auto before = std::exchange(columns_, {});
  for (Day past = day - kOldest; past <= day; ++past) {
    SiteDay& site = site_days_[ring_place(past, kSiteDays)];
    if (site.day != past) site = describe(past);
    // What the ledger has dropped would not be there after a restart.
    if (past > day - kNewest || site.start * kHour < ledger_.reach.kept_from + kDay) continue;
    for (int j = 0; j < kDayColumns; ++j) columns_[j * kDayRing + ring_place(past, kDayRing)] = site.columns[j];
  }
  if (std::exchange(day_, day) != day || columns_ != before) ++edition_;
}

bool DayScorer::lacks_past_temperatures() const {
  const auto lacks = [&](Day day) {
    return site_day(day).lacks_temperature && site_day(day).start * kHour >= ledger_.reach.begin;
  };
  return std::ranges::any_of(std::views::iota(day_ - kOldestRecent, day_ - kRecent + 2), [&](Day first) {
    return kRecent - std::ranges::count_if(std::views::iota(first, first + kRecent), lacks) < kLeastRecent;
  });
}

DayScores DayScorer::score(int place, std::span<const float> hours, const std::set<Day>& stuck) {
  const std::uint64_t night = site_day(day_).night;
  if (site_day(day_).columns[0] == 0 || std::isnan(mean_of(hours, night).first)) return {day_};
  const History& history = fitted(place);
  // While it is stuck, an alarm on its use ends as after any lasting change.
  if (stuck.empty() || stuck.contains(day_))
    return {day_, score(history.day_fit, hours, kAllHours), score(history.night_fit, hours, night)};
  return {day_, score(fit_without(history.days, history.day_fit, stuck), hours, kAllHours),
          score(fit_without(history.nights, history.night_fit, stuck), hours, night)};
}

std::optional<DayScorer::Fit> DayScorer::fit_without(Ring history, const std::optional<Fit>& whole,
                                                     std::set<Day> stuck) const {
  // Whether STUCK has stood over a gap depends on when the readings came, which must not change a score.
  std::erase_if(stuck, [&](Day day) {
    return day < day_ - kOldest || day > day_ - kNewest || std::isnan(history[ring_place(day, kDayRing)]);
  });
  if (stuck.empty()) return whole;
  for (const Day day : stuck) history[ring_place(day, kDayRing)] = NAN;
  return fit(history, stuck);
}

const DayScorer::History& DayScorer::fitted(int place) {
  if (!histories_[place]) histories_[place] = std::make_unique<History>();
  History& history = *histories_[place];
  catch_up(place, history);
  if (std::exchange(history.edition, edition_) != edition_) {
    history.day_fit = fit(history.days);
    history.night_fit = fit(history.nights);
  }
  return history;
}

void DayScorer::catch_up(int place, History& history) {
  const Second changed = take_change(ledger_.changes(place));
  const Day last = day_ - kNewest;
  Day from = history.known_until > last + 1 ? day_ - kOldest : std::max(history.known_until, day_ - kOldest);
  while (from > day_ - kOldest && changed < site_day(from).start * kHour) --from;
  history.known_until = last + 1;
  if (from > last) return;

  history.edition = 0;
  std::vector<float> all(site_day(last + 1).start - site_day(from).start);
  ledger_[place].hours(site_day(from).start, all);
  for (Day day = from; day <= last; ++day) {
    const SiteDay& span = site_day(day);
    const auto hours = std::span(all).subspan(span.start - site_day(from).start, span.hours);
    history.days[ring_place(day, kDayRing)] = static_cast<float>(mean_of(hours, kAllHours).first);
    history.nights[ring_place(day, kDayRing)] = static_cast<float>(mean_of(hours, span.night).first);
  }
}

std::optional<DayScorer::Ring> DayScorer::without_odd_days(const Ring& history) const {
  std::vector<float> sizes;
  for (int at = 0; at < kDayRing; ++at) {
    if (columns_[at] != 0 && !std::isnan(history[at])) sizes.push_back(std::abs(history[at]));
  }
  const float limit = odd_above(sizes);
  if (std::ranges::max(sizes) <= limit) return std::nullopt;
  Ring sound = history;
  std::ranges::replace_if(sound, [&](float mean) { return std::abs(mean) > limit; }, NAN);
  return sound;
}

std::optional<Score> DayScorer::score(const std::optional<Fit>& fit, std::span<const float> hours,
                                      std::uint64_t chosen) const {
  const auto [value, count] = mean_of(hours, chosen);
  if (!fit || std::isnan(value)) return std::nullopt;
  const Columns& today = site_day(day_).columns;
  return Score{value, std::inner_product(today.begin(), today.end(), fit->coefficients.begin(), fit->bias), fit->spread,
               count};
}

std::optional<DayScorer::Fit> DayScorer::fit(const Ring& history, const std::set<Day>& skipped) const {
  std::array<int, kRecent> recent{};
  std::size_t usable = 0;
  for (int back = kNewest, seen = 0, at = ring_place(day_ - kNewest, kDayRing); seen < kRecent && back <= kOldest;
       ++back, at = (at == 0 ? kDayRing : at) - 1) {
    if (skipped.contains(day_ - back)) continue;
    ++seen;
    recent[usable] = at;
    usable += columns_[at] != 0 && !std::isnan(history[at]) ? 1 : 0;
  }
  if (usable < kLeastRecent) return std::nullopt;

  NormalEquations<kDayColumns> equations = loops_.days(columns_.data(), history.data());
  // Odd days make the squares outweigh the sum, and so most meters need no search for them.
  const double sum = equations.at(kDayColumns, 0);
  if (equations.at(0, 0) * equations.at(kDayColumns, kDayColumns) > 1.5 * sum * sum) {
    if (const auto sound = without_odd_days(history)) return fit(*sound, skipped);
  }
  for (int j = 1; j < kDayColumns; ++j) equations.at(j, j) += 1;
  const auto solution = equations.solve(0);
  static_assert(kRecent <= kMostForMedian);
  std::array<double, kRecent> store{};
  const auto residuals = std::span(store).first(usable);
  for (std::size_t i = 0; i < usable; ++i) {
    residuals[i] = history[recent[i]];
    for (int j = 0; j < kDayColumns; ++j) residuals[i] -= solution.coefficients[j] * columns_[j * kDayRing + recent[i]];
  }
  const double bias = loops_.median(residuals);
  for (double& residual : residuals) residual = std::abs(residual - bias);
  return Fit{std::to_array(solution.coefficients), bias, kSigmaPerDeviation * loops_.median(residuals)};
}

}  // namespace millwatch::meters
