#include "pipeline/meters/day_scorer.hpp"

#include <numeric>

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

void DayScorer::begin(Day day) {
  const Calendar& calendar = config_.calendar;
  for (Day next = std::max(day_ + 1, day - kOldest); next <= day; ++next) {
    Span& span = spans_[ring_place(next, kDayRing)] = {calendar.start_of(next)};
    span.hours = static_cast<int>(calendar.start_of(next + 1) - span.start);
    for (int i = 0; i < span.hours; ++i) {
      if (const int hour = calendar.hour_of_day(span.start + i); hour >= 1 && hour <= 4) span.night |= 1ULL << i;
    }
  }
  day_ = day;

  const Hour first = span_of(day - kOldest).start;
  const bool weather = !config_.temperature.empty();
  const std::vector<double> outdoor =
      ledger_.temperatures(first, static_cast<int>(span_of(day).start - first) + span_of(day).hours);
  const auto mean_temperature = [&](Day of) {
    const auto hours = std::span(outdoor).subspan(span_of(of).start - first, span_of(of).hours);
    return weather ? std::accumulate(hours.begin(), hours.end(), 0.0) / span_of(of).hours : kMildDay;
  };
  const auto columns_of = [&](Day of) -> Columns {
    const double mean = mean_temperature(of);
    if (std::isnan(mean) || calendar.is_holiday(of)) return {};
    return {1, Calendar::weekday(of) == 5 ? 1.0 : 0, Calendar::weekday(of) == 6 ? 1.0 : 0,
            std::max(0.0, kMildDay - mean), std::max(0.0, mean - kMildDay)};
  };
  columns_ = {};
  for (Day past = day - kOldest; past <= day - kNewest; ++past) {
    const Columns columns = columns_of(past);
    for (int j = 0; j < kDayColumns; ++j) columns_[j * kDayRing + ring_place(past, kDayRing)] = columns[j];
  }
  today_ = columns_of(day);
  lacks_temperature_ = std::isnan(mean_temperature(day));
}

DayScores DayScorer::score(int place, std::span<const float> hours) {
  if (today_[0] == 0) return {day_};
  histories_.resize(ledger_.places());
  if (!histories_[place]) histories_[place] = std::make_unique<History>();
  History& history = *histories_[place];
  catch_up(place, history);
  return {day_, score(history.days, hours, kAllHours), score(history.nights, hours, span_of(day_).night)};
}

void DayScorer::catch_up(int place, History& history) {
  const Second changed = std::exchange(ledger_.changes(place).unscored, INT64_MAX);
  const Day last = day_ - kNewest;
  Day from = std::max(history.known_until, day_ - kOldest);
  while (from > day_ - kOldest && changed < span_of(from).start * kHour) --from;
  history.known_until = last + 1;
  if (from > last) return;

  hours_.resize(span_of(last + 1).start - span_of(from).start);
  ledger_[place].hours(span_of(from).start, hours_);
  for (Day day = from; day <= last; ++day) {
    const Span& span = span_of(day);
    const auto hours = std::span(hours_).subspan(span.start - span_of(from).start, span.hours);
    history.days[ring_place(day, kDayRing)] = static_cast<float>(mean_of(hours, kAllHours).first);
    history.nights[ring_place(day, kDayRing)] = static_cast<float>(mean_of(hours, span.night).first);
  }
}

std::optional<Score> DayScorer::score(const Ring& history, std::span<const float> hours, std::uint64_t chosen) const {
  const auto [value, count] = mean_of(hours, chosen);
  if (std::isnan(value)) return std::nullopt;
  std::array<int, kRecent> recent{};
  std::size_t usable = 0;
  for (int i = 0, at = ring_place(day_ - kOldestRecent, kDayRing); i < kRecent;
       ++i, at = at + 1 == kDayRing ? 0 : at + 1) {
    recent[usable] = at;
    usable += columns_[at] != 0 && !std::isnan(history[at]) ? 1 : 0;
  }
  if (usable < kLeastRecent) return std::nullopt;

  NormalEquations<kDayColumns> equations = loops_.days(columns_.data(), history.data());
  for (int j = 1; j < kDayColumns; ++j) equations.at(j, j) += 1;
  const auto fit = equations.solve(0);
  static_assert(kRecent <= kMostForMedian);
  std::array<double, kRecent> store{};
  const auto residuals = std::span(store).first(usable);
  for (std::size_t i = 0; i < usable; ++i) {
    residuals[i] = history[recent[i]];
    for (int j = 0; j < kDayColumns; ++j) residuals[i] -= fit.coefficients[j] * columns_[j * kDayRing + recent[i]];
  }
  const double bias = loops_.median(residuals);
  for (double& residual : residuals) residual = std::abs(residual - bias);
  return Score{value, std::inner_product(today_.begin(), today_.end(), fit.coefficients, bias),
               kSigmaPerDeviation * loops_.median(residuals), count};
}

}  // namespace millwatch::meters
