#include "pipeline/images/spots.hpp"

#include <algorithm>
#include <cmath>

namespace millwatch::images {
namespace {

/// In pixels. It is the same for all sizes, or large particles in a slow flow would be left out more often.
constexpr int kJitter = 3;
/// From frame to frame, an area may change by this factor.
constexpr double kAreaFactor = 1.4;
constexpr int kLingersFrom = 4;
constexpr int kBandRows = 16;

std::pair<int, double> place_of(const Spot& spot) { return {static_cast<int>(spot.y) / kBandRows, spot.x}; }

Spot spot_of(const Particle& particle) {
  return {static_cast<double>(particle.sum_x) / particle.area, static_cast<double>(particle.sum_y) / particle.area,
          particle, 1};
}

bool is_at(const Spot& seen, const Spot& spot) {
  // What is stuck may grow to one side.
  const double reach = kJitter + (spot.stuck ? 0.15 * std::sqrt(spot.last.area) : 0);
  return std::hypot(seen.x - spot.x, seen.y - spot.y) <= reach && seen.last.area <= kAreaFactor * spot.last.area &&
         spot.last.area <= kAreaFactor * seen.last.area;
}

bool covers(const Particle& a, const Particle& b) {
  return a.area > b.area && a.left <= b.left + kJitter && a.top <= b.top + kJitter && a.right >= b.right - kJitter &&
         a.bottom >= b.bottom - kJitter;
}

}  // namespace

template <class Visit>
void Spots::for_each_near(const Particle& particle, Visit visit) const {
  for (int band = (particle.top - kJitter) / kBandRows; band <= (particle.bottom + kJitter) / kBandRows; ++band) {
    auto spot = std::ranges::lower_bound(spots_, std::pair<int, double>(band, particle.left - kJitter), {}, place_of);
    for (const std::pair<int, double> end(band, particle.right + kJitter);
         spot != spots_.end() && place_of(*spot) <= end; ++spot) {
      visit(spot - spots_.begin());
    }
  }
}

std::vector<Fate> Spots::follow(const std::vector<Particle>& particles, int stuck_after) {
  std::vector<Fate> fates(particles.size(), Fate::kPooled);
  if (stuck_after == 0) {
    spots_.clear();
    return fates;
  }
  std::vector<Spot> next;
  std::vector<bool> seen(spots_.size());
  std::vector<std::size_t> strangers;
  for (std::size_t i = 0; i < particles.size(); ++i) {
    Spot& spot = next.emplace_back(spot_of(particles[i]));
    for_each_near(particles[i], [&](std::size_t number) {
      const Spot& known = spots_[number];
      if (seen[number] || spot.sightings > 1 || !is_at(spot, known)) return;
      seen[number] = true;
      spot = known.stuck ? Spot{spot.x, spot.y, spot.last} : Spot{known.x, known.y, spot.last};
      spot.sightings = std::min(known.sightings + 1, std::max(stuck_after, 2));
      spot.stuck = known.stuck || spot.sightings >= stuck_after;
    });
    if (spot.sightings == 1) strangers.push_back(i);
    fates[i] = spot.stuck ? Fate::kStuck : spot.sightings >= kLingersFrom ? Fate::kLingering : Fate::kPooled;
  }

  // A passing particle that merges with a spot hides it, and has a wrong size itself.
  std::vector<bool> hidden(spots_.size());
  for (const std::size_t i : strangers) {
    for_each_near(particles[i], [&](std::size_t number) {
      const Spot& known = spots_[number];
      if (seen[number] || (known.sightings < kLingersFrom && !known.stuck) || !covers(particles[i], known.last)) return;
      hidden[number] = true;
      if (known.stuck) fates[i] = Fate::kStuck;
    });
  }
  for (std::size_t number = 0; number < spots_.size(); ++number) {
    if (!seen[number] && (hidden[number] || --spots_[number].sightings > 0)) next.push_back(spots_[number]);
  }
  std::ranges::stable_sort(next, {}, place_of);
  spots_ = std::move(next);
  return fates;
}

void Spots::move_region(const Box& from, const Box& to) {
  const int right = from.x - to.x;
  const int down = from.y - to.y;
  for (Spot& spot : spots_) {
    spot.x += right;
    spot.y += down;
    spot.last.left += right;
    spot.last.right += right;
    spot.last.top += down;
    spot.last.bottom += down;
  }
  std::ranges::stable_sort(spots_, {}, place_of);
}

std::vector<Spot> Spots::stuck() const {
  std::vector<Spot> stuck;
  std::ranges::copy_if(spots_, std::back_inserter(stuck), &Spot::stuck);
  std::ranges::stable_sort(stuck, std::greater(), [](const Spot& spot) { return spot.last.area; });
  return stuck;
}

}  // namespace millwatch::images
