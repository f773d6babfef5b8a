#include "pipeline/meters/year.hpp"

#include <numeric>

#include "pipeline/meters/report.hpp"

namespace millwatch::meters {
namespace {

constexpr std::size_t kValuesAtOnce = 1 << 20;
/// For no more meters than this, each is held against the fleet by itself.
constexpr std::size_t kFewMeters = 16;
constexpr int kRowsAtOnce = 64;

}  // namespace

bool Year::lay_out_some(Hour end) {
  if (rows_ == ledger_.places()) return false;
  window_->reserve(ledger_.places());
  move_to(end, std::min(rows_ + kRowsAtOnce, ledger_.places()));
  return rows_ < ledger_.places();
}

void Year::move_to(Hour end, int rows) {
  window_->grow(rows);
  const Hour start = end - kWindowHours;
  const Hour kept_from = std::clamp(end_ - kWindowHours, start, end);
  const Hour kept_to = std::clamp(end_, start, end);

  std::map<Day, std::vector<int>> changed;
  for (int place = 0; place < rows; ++place) {
    const Days days = std::exchange(ledger_.changes(place).unsent, {});
    if (days.empty() || place >= rows_) continue;
    for (Day day = floor_div(kept_from, 24); 24 * day < kept_to; ++day) {
      if (days.has(day)) changed[day].push_back(place);
    }
  }
  for (const auto& [day, places] : changed)
    send(places, std::max(kept_from, 24 * day), std::min(kept_to, 24 * day + 24));

  std::vector<int> all(rows);
  std::iota(all.begin(), all.end(), 0);
  const auto old = std::span(all).first(std::exchange(rows_, rows));
  send(old, start, kept_from);
  send(old, kept_to, end);
  // A new row starts out empty, and so does the ledger before its first reading.
  send(std::span(all).subspan(old.size()), std::max(start, floor_div(ledger_.reach.first, kHour)), end);
  ledger_.set_sent_until(end_ = end);
}

void Year::send(std::span<const int> places, Hour from, Hour to) {
  if (to <= from) return;
  const std::size_t hours = to - from;
  while (!places.empty()) {
    const auto part = places.first(std::min(places.size(), kValuesAtOnce / hours));
    values_.resize(part.size() * hours);
    for (std::size_t i = 0; i < part.size(); ++i)
      ledger_[part[i]].hours(from, std::span(values_).subspan(i * hours, hours));
    window_->write(part, ring_place(from, kWindowHours), values_);
    places = places.subspan(part.size());
  }
}

/// Half of the window, or of the stream's age. A stray date must not make a young stream look old.
int Year::least_shared() const {
  const Reach& reach = ledger_.reach;
  const Hour start = std::max(end_ - kWindowHours, floor_div(reach.first, kHour));
  const Hour covered = 24 * std::distance(reach.days.lower_bound(floor_div(std::min(start, end_), 24)),
                                          reach.days.lower_bound(ceil_div(end_, 24)));
  return static_cast<int>((2 * covered < end_ - start ? covered : end_ - start) + 1) / 2;
}

std::span<const Peers> Year::find_peers() { return peers_ = window_->peers(least_shared()); }

Peers Year::peers_of(int place) {
  Peers nearest;
  for (int other = 0; const float cosine : window_->cosines(place, least_shared())) nearest.offer({other++, cosine});
  return nearest;
}

void Year::analyse(std::span<const int> places, google::protobuf::RepeatedPtrField<v1::Meter>& meters,
                   bool same_peers) {
  const Hour first = end_ - kWindowHours;
  const int oldest = ring_place(first, kWindowHours);
  std::vector<int> hours_of_day(kWindowHours);
  for (Hour hour = first; hour < end_; ++hour)
    hours_of_day[ring_place(hour, kWindowHours)] = config_.calendar.hour_of_day(hour);
  std::vector<double> outdoor = ledger_.temperatures(first, kWindowHours);
  std::ranges::rotate(outdoor, outdoor.end() - oldest);
  const ParxPlan lags(oldest, hours_of_day, {});
  const ParxPlan weather(oldest, hours_of_day, outdoor);
  const ThermalPlan bins(outdoor);

  for (std::size_t done = 0; done < places.size();) {
    Rows rows{places[done], 1};
    while (done + rows.count < places.size() && places[done + rows.count] == rows.first + rows.count) ++rows.count;
    const auto each = [&](auto results, auto describe) {
      const std::size_t size = results.size() / rows.count;
      for (int i = 0; i < rows.count; ++i)
        describe(results.subspan(i * size, size), meters[static_cast<int>(done) + i]);
    };
    each(window_->histograms(rows), [](auto one, v1::Meter& meter) { describe(one[0], meter); });
    each(window_->parx(rows, lags), [](auto fits, v1::Meter& meter) { describe(fits, kLags, *meter.mutable_parx()); });
    if (!config_.temperature.empty()) {
      each(window_->parx(rows, weather),
           [](auto fits, v1::Meter& meter) { describe(fits, kWeatherColumns, *meter.mutable_parx_temp()); });
      each(window_->thermal(rows, bins), [](auto one, v1::Meter& meter) { describe(one[0], meter); });
    }
    done += rows.count;
  }
  const bool few = places.size() <= kFewMeters;
  if (!few && (!same_peers || std::ranges::max(places) >= std::ssize(peers_))) find_peers();
  for (int i = 0; i < std::ssize(places); ++i)
    describe(few ? peers_of(places[i]) : peers_[places[i]], ledger_, meters[i]);
}

}  // namespace millwatch::meters
