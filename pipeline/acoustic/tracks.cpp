#include "pipeline/acoustic/tracks.hpp"

#include <algorithm>
#include <set>

namespace millwatch::acoustic {
namespace {

/// A place is held against surroundings of this many times its size.
constexpr double kSurroundings = 25;
/// It must be denser than they are by this much. That allows for a corner of the structure, where they are empty.
constexpr double kContrast = 2.5;

/// Against the chance that each of `all` bursts has of being among the `near` ones: Chernoff's bound for the binomial.
double evidence_of(double near, double all, double chance) {
  if (near <= chance * all) return 0;
  const double far = all - near;
  return near * std::log(near / (all * chance)) + (far > 0 ? far * std::log(far / (all * (1 - chance))) : 0);
}

}  // namespace

void Tracks::follow(EventWindow& window) {
  const std::vector<std::vector<int>> clusters = window.clusters();
  const std::vector<std::uint64_t> ids = match(window, clusters);
  const std::set<std::uint64_t> matched(ids.begin(), ids.end());
  for (Member& member : window.members()) {
    if (matched.contains(member.track)) member.track = 0;
  }
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    for (const int member : clusters[i]) window.members()[member].track = ids[i];
    tracks_[ids[i]].centre = window.centre(clusters[i]);
  }
  weigh(window);
}

// A cluster takes the track with which it shares the most members, and one that has an alarm before any other.
std::vector<std::uint64_t> Tracks::match(const EventWindow& window, const std::vector<std::vector<int>>& clusters) {
  struct Claim {
    bool alarmed;
    std::size_t shared;
    std::size_t size;
    std::size_t cluster;
    std::uint64_t track;
  };
  const double reach = window.radii().cluster;
  std::vector<std::pair<std::uint64_t, Point>> centres;
  centres.reserve(tracks_.size());
  for (const auto& [id, track] : tracks_) centres.emplace_back(id, track.centre);
  const Surface surface = config_.layout.search.surface;
  std::vector<Claim> claims;
  for (std::size_t cluster = 0; cluster < clusters.size(); ++cluster) {
    std::map<std::uint64_t, std::size_t> shared;
    for (const int member : clusters[cluster]) ++shared[window.members()[member].track];
    const Point centre = window.centre(clusters[cluster]);
    for (const auto& [id, place] : centres) {
      // On a busy stream, a hop may replace all members.
      if (surface.squared_distance(centre, place) <= reach * reach) shared.try_emplace(id);
    }
    shared.erase(0);
    for (const auto& [id, count] : shared)
      claims.push_back({tracks_.at(id).alarmed(), count, clusters[cluster].size(), cluster, id});
  }
  std::ranges::stable_sort(claims, std::greater{},
                           [](const Claim& c) { return std::tuple(c.alarmed, c.shared, c.size); });

  std::vector<std::uint64_t> ids(clusters.size());
  std::set<std::uint64_t> taken;
  for (const Claim& claim : claims) {
    if (ids[claim.cluster] == 0 && taken.insert(claim.track).second) ids[claim.cluster] = claim.track;
  }
  for (std::uint64_t& id : ids) id = id == 0 ? ++made_ : id;
  return ids;
}

Tracks::Members Tracks::members(const EventWindow& window) const {
  Members members;
  for (const auto& [id, track] : tracks_) members[id];
  for (int i = 0; i < std::ssize(window.members()); ++i) {
    if (const std::uint64_t id = window.members()[i].track; id != 0) members.at(id).push_back(i);
  }
  return members;
}

// Largest first. The members of a distinct cluster are no background to the next, or one crack would hide another.
void Tracks::weigh(const EventWindow& window) {
  const Search& search = config_.layout.search;
  const bool line = config_.layout.geometry == Geometry::kLine;
  const double inner = window.radii().cluster;
  const double outer = inner * (line ? kSurroundings : std::sqrt(kSurroundings));
  const auto share = [&](double side) { return std::min(2 * inner / std::min(2 * outer, side), 1.0); };
  const double chance =
      std::min(kContrast * share(config_.layout.extent.x) * (line ? 1 : share(config_.layout.extent.y)), 0.5);

  const Members all = members(window);
  std::vector<std::uint64_t> order;
  order.reserve(all.size());
  for (const auto& [id, indices] : all) order.push_back(id);
  std::ranges::stable_sort(order, std::greater{}, [&](std::uint64_t id) { return all.at(id).size(); });
  // In the order of y, which never wraps, so that each track is held only against a band.
  std::vector<Member> sorted(window.members().begin(), window.members().end());
  const auto y_of = [](const Member& member) { return member.position.y; };
  std::ranges::sort(sorted, {}, y_of);
  for (const std::uint64_t id : order) {
    Track& track = tracks_.at(id);
    int near = 0;
    int around = 0;
    for (const Member& member : std::span(std::ranges::lower_bound(sorted, track.centre.y - 1.001 * outer, {}, y_of),
                                          std::ranges::upper_bound(sorted, track.centre.y + 1.001 * outer, {}, y_of))) {
      const double squared = search.surface.squared_distance(track.centre, member.position);
      near += static_cast<int>(squared <= inner * inner);
      around += static_cast<int>(squared <= outer * outer);
    }
    track.evidence = evidence_of(near, around, chance);
    if (track.distinct()) std::erase_if(sorted, [&](const Member& member) { return member.track == id; });
  }
}

}  // namespace millwatch::acoustic
