#include "daemon/files/meters/jitter.hpp"

#include <algorithm>
#include <numeric>

#include "daemon/files/meters/meter_options.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

TimePoint rounded(TimePoint time, Duration unit) { return floor_to(time + unit / 2, unit); }

/// Zones differ by quarters of an hour.
Duration grid_of(Duration length) { return Duration{std::gcd(length.count(), Duration{15min}.count())}; }

/// A start so round that a stream does not move it, which would open a gap.
TimePoint edge_at(TimePoint time, Duration length) { return rounded(time, length < 8min ? 1min : 5min); }

}  // namespace

JitterMender::JitterMender(const SeriesList& list) : list_(list), tracks_(list.all().size()) {}

bool JitterMender::applies_to(const Series& series) {
  return series.history.jitters && series.interval <= kLongestInHours &&
         (series.measure == Measure::kEnergy || series.measure == Measure::kPower);
}

void JitterMender::observe(const Reading& reading) {
  const Series& series = list_.all()[reading.series];
  if (!applies_to(series) || list_.form(series).sized || reading.length > kLongestInHours) return;
  const Duration grid = grid_of(reading.length);
  const Duration off = std::chrono::abs(reading.time - rounded(reading.time, grid));
  Track& track = tracks_[reading.series];
  track.off_grid = track.off_grid || off > std::min<Duration>(reading.length / 10, 2min);
  track.drifts = track.drifts || off > grid / 4;
}

std::vector<std::string> JitterMender::names() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < tracks_.size(); ++i) {
    if (tracks_[i].off_grid) names.push_back(list_.name(list_.all()[i]));
  }
  return names;
}

void JitterMender::mend(Reading reading, ReadingStore& store) {
  Track& track = tracks_[reading.series];
  if (!track.off_grid || reading.length > kLongestInHours) return store.add(reading);
  if (!track.drifts) {
    reading.time = rounded(reading.time, grid_of(reading.length));
    return store.add(reading);
  }
  if (!track.held.empty() && track.held[0].time != reading.time) {
    const Reading before = track.held.back();
    if (std::chrono::abs(reading.time - before.time - before.length) <= before.length / 4) {
      const Duration length = edge_at(reading.time, reading.length) - edge_at(before.time, before.length);
      for (Reading& held : track.held) held.length = length;
      // A fast clock now and then puts two readings into one minute.
      if (length <= Duration{}) track.held.clear();
      if (track.held.empty() && list_.all()[reading.series].measure == Measure::kEnergy) reading.value += before.value;
    }
    release(track, store);
  }
  track.interval = reading.length;
  track.held.push_back(reading);
}

void JitterMender::release(Track& track, ReadingStore& store) {
  for (Reading& held : track.held) {
    held.time = edge_at(held.time, track.interval);
    store.add(held);
  }
  track.held.clear();
}

void JitterMender::finish(ReadingStore& store) {
  for (Track& track : tracks_) release(track, store);
}

}  // namespace millwatch::files
