#include "pipeline/acoustic/placing.hpp"

#include <algorithm>
#include <numeric>

namespace millwatch::acoustic {
namespace {

/// One bad channel must not blind the others. But the more are dropped, the likelier the rest are to fit by chance.
constexpr int kMostDropped = 2;
constexpr int kLeastSpare = 2;

struct Attempt {
  Burst* burst;
  std::vector<Arrival> arrivals;
  /// Of each arrival, and of those that have been dropped.
  std::vector<int> channels;
  std::vector<int> dropped;
};

Attempt attempt_for(Burst& burst, const Layout& layout) {
  Attempt attempt{&burst};
  for (const Heard& heard : burst.channels) {
    const auto sensor = layout.sensors.find(heard.channel);
    if (!heard.pick || sensor == layout.sensors.end()) continue;
    const double seconds = to_seconds(*heard.hit - burst.time) + *heard.pick * 1e-9;
    attempt.arrivals.push_back({sensor->second.place, sensor->second.height, seconds * layout.speed});
    attempt.channels.push_back(heard.channel);
  }
  return attempt;
}

/// Beyond its last sensor, all places on a line have the same arrivals.
bool beyond_the_ends(const Attempt& attempt, const Fix& fix, double gate) {
  const auto [low, high] = std::ranges::minmax(attempt.arrivals, {}, [](const Arrival& a) { return a.sensor.x; });
  return fix.position.x < low.sensor.x + gate || fix.position.x > high.sensor.x - gate;
}

void settle(const Attempt& attempt, const Fix& fix, const Search& search, const Layout& layout) {
  Burst& burst = *attempt.burst;
  burst.result.set_residual(fix.residual);
  burst.result.set_picks(attempt.arrivals.size());
  if (fix.residual > search.gate) return burst.flag(v1::Burst::MISFIT);
  if (!attempt.dropped.empty()) burst.flag(v1::Burst::PICK_DROPPED);
  burst.result.mutable_dropped_channels()->Add(attempt.dropped.begin(), attempt.dropped.end());
  if (fix.on_edge || (layout.geometry == Geometry::kLine && beyond_the_ends(attempt, fix, search.gate)))
    return burst.flag(v1::Burst::OUTSIDE);
  if (fix.ambiguous) return burst.flag(v1::Burst::AMBIGUOUS);
  if (std::ssize(attempt.arrivals) == layout.least()) burst.flag(v1::Burst::UNCHECKED);
  burst.result.set_located(true);
  burst.result.set_x(fix.position.x);
  burst.result.set_y(fix.position.y);
}

/// The one that is furthest from the median, as the mean is pulled by it.
void drop_worst(Attempt& attempt, Point position, Surface surface) {
  std::vector<Arrival>& arrivals = attempt.arrivals;
  std::vector<double> lags(arrivals.size());
  std::ranges::transform(arrivals, lags.begin(), [&](const Arrival& a) {
    return a.path - std::hypot(surface.distance(position, a.sensor), a.height);
  });
  std::vector<double> sorted = lags;
  std::ranges::sort(sorted);
  const double median = sorted[sorted.size() / 2];
  const auto worst = std::ranges::max_element(lags, {}, [&](double lag) { return std::abs(lag - median); });
  const auto index = worst - lags.begin();
  attempt.dropped.push_back(attempt.channels[index]);
  attempt.channels.erase(attempt.channels.begin() + index);
  arrivals.erase(arrivals.begin() + index);
}

void place_all(Locator& locator, std::vector<Attempt> attempts, const Search& search, const Layout& layout) {
  for (int dropped = 0; !attempts.empty(); ++dropped) {
    std::vector<Arrival> arrivals;
    std::vector<int> starts{0};
    for (const Attempt& attempt : attempts) {
      arrivals.insert(arrivals.end(), attempt.arrivals.begin(), attempt.arrivals.end());
      starts.push_back(static_cast<int>(arrivals.size()));
    }
    const std::vector<Fix> fixes = locator.locate(search, arrivals, starts);
    std::vector<Attempt> again;
    for (std::size_t i = 0; i < fixes.size(); ++i) {
      Attempt& attempt = attempts[i];
      const bool fits = fixes[i].residual <= search.gate;
      if (!fits && dropped < kMostDropped && std::ssize(attempt.arrivals) > layout.least() + kLeastSpare) {
        drop_worst(attempt, fixes[i].position, search.surface);
        again.push_back(std::move(attempt));
        continue;
      }
      settle(attempt, fixes[i], search, layout);
    }
    attempts = std::move(again);
  }
}

}  // namespace

void place(Locator& locator, std::span<Burst> bursts, const AcousticConfig& config) {
  if (config.layout.sensors.empty()) return;
  std::map<double, std::vector<Attempt>> by_rate;
  for (Burst& burst : bursts) {
    if (!burst.result.passed() || burst.flagged(v1::Burst::GAP)) continue;
    Attempt attempt = attempt_for(burst, config.layout);
    if (std::ssize(attempt.arrivals) < config.layout.least()) {
      burst.flag(v1::Burst::FEW_PICKS);
      burst.too_few = burst.clear_channels(config);
    } else {
      by_rate[burst.rate].push_back(std::move(attempt));
    }
  }
  for (auto& [rate, attempts] : by_rate) place_all(locator, std::move(attempts), config.search(rate), config.layout);
}

}  // namespace millwatch::acoustic
