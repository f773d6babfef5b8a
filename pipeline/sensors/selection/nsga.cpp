#include "pipeline/sensors/selection/nsga.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace millwatch::sensors::selection {
namespace {

/// Of mutating an offspring whose score is known, so that the search does not go in circles.
constexpr int kRetries = 4;

/// A stable counting sort by a small number. Returns the groups that have members.
std::vector<std::span<Candidate>> group_by(std::vector<Candidate>& candidates, int Candidate::* key) {
  std::vector<std::size_t> places;
  for (const Candidate& each : candidates) {
    places.resize(std::max<std::size_t>(places.size(), each.*key + 1));
    ++places[each.*key];
  }
  std::vector<Candidate> sorted(candidates.size());
  std::vector<std::span<Candidate>> groups;
  std::size_t start = 0;
  for (std::size_t& place : places) {
    if (place > 0) groups.emplace_back(&sorted[start], place);
    start += std::exchange(place, start);
  }
  for (const Candidate& each : candidates) sorted[places[each.*key]++] = each;
  candidates = std::move(sorted);
  return groups;
}

/// In the order of size and cost, only a front's newest member can dominate the next candidate.
void set_fronts(std::span<Candidate> candidates) {
  std::vector<std::pair<std::int64_t, int>> newest;
  std::size_t front = 0;
  int size = 0;
  for (Candidate& each : candidates) {
    // Of one size, a dearer one is in no earlier front.
    if (std::exchange(size, each.size) != each.size) front = 0;
    const std::pair objectives(each.cost, each.size);
    while (front < newest.size() && newest[front] < objectives) ++front;
    (front == newest.size() ? newest.emplace_back() : newest[front]) = objectives;
    each.front = static_cast<int>(front);
  }
}

void set_crowding(std::span<Candidate> front) {
  const double sizes = std::max(front.back().size - front.front().size, 1);
  const auto costs = static_cast<double>(std::max<std::int64_t>(front.front().cost - front.back().cost, 1));
  for (std::size_t i = 1; i + 1 < front.size(); ++i) {
    front[i].crowding = (front[i + 1].size - front[i - 1].size) / sizes +
                        static_cast<double>(front[i - 1].cost - front[i + 1].cost) / costs;
  }
  front.front().crowding = front.back().crowding = HUGE_VAL;
}

}  // namespace

void rank(std::vector<Candidate>& candidates, std::size_t kept) {
  for (const std::span<Candidate> group : group_by(candidates, &Candidate::size)) {
    std::ranges::sort(group, [](const Candidate& a, const Candidate& b) {
      return a.cost != b.cost ? a.cost < b.cost : a.subset < b.subset;
    });
  }
  // Twins would soon fill the population.
  candidates.erase(std::ranges::unique(candidates, {}, &Candidate::subset).begin(), candidates.end());
  set_fronts(candidates);
  std::size_t ranked = 0;
  for (const std::span<Candidate> front : group_by(candidates, &Candidate::front)) {
    if (ranked >= kept) break;
    set_crowding(front);
    std::ranges::stable_sort(front, std::greater(), &Candidate::crowding);
    ranked += front.size();
  }
  candidates.resize(std::min(ranked, kept));
}

Search::Search(SubsetScorer& scorer, const Plan& plan)
    : scorer_(scorer), plan_(plan), random_(plan.seed), champions_(plan.tags + 1) {
  // Of every size, as even odds for each tag would leave both ends of the front empty.
  std::vector<Subset> first(plan.population);
  for (Subset& subset : first) {
    const int size = 1 + below(plan.tags);
    for (int tag = 0; tag < plan.tags; ++tag) {
      if (below(plan.tags - tag) < size - subset.size()) subset.flip(tag);
    }
  }
  admit(first);
}

void Search::advance() {
  std::vector<Subset> offspring(plan_.population);
  for (Subset& subset : offspring) {
    subset = breed();
    for (int retry = 0; retry < kRetries && costs_.contains(subset); ++retry) mutate(subset);
  }
  admit(offspring);
}

/// Each parent is the better of two, and gives each bit by even odds.
Subset Search::breed() {
  const auto parent = [&] {
    const int one = below(static_cast<int>(population_.size()));
    return population_[std::min(one, below(static_cast<int>(population_.size())))].subset;
  };
  Subset child = parent();
  const Subset other = parent();
  for (std::size_t i = 0; i < std::size(child.words); ++i)
    child.words[i] ^= (child.words[i] ^ other.words[i]) & random_();
  mutate(child);
  return child;
}

/// Adds a tag, drops one, or both. Flipping bits at random would nearly always add to a small subset.
void Search::mutate(Subset& subset) {
  const auto flip_one = [&](bool chosen) {
    const int count = chosen ? subset.size() : plan_.tags - subset.size();
    if (count == 0) return;
    int left = below(count);
    for (int word = 0;; ++word) {
      std::uint64_t bits = chosen ? subset.words[word] : ~subset.words[word];
      for (; bits != 0 && left > 0; --left) bits &= bits - 1;
      if (bits != 0) return subset.flip(64 * word + std::countr_zero(bits));
    }
  };
  const int kind = below(3);
  if (kind != 0) flip_one(true);
  if (kind != 1 || subset.size() == 0) flip_one(false);
}

void Search::admit(const std::vector<Subset>& subsets) {
  std::vector<Subset> unknown;
  unknown.reserve(subsets.size());
  for (const Subset& subset : subsets) {
    const auto known = costs_.find(subset);
    known == costs_.end() ? unknown.push_back(subset) : population_.push_back({subset, subset.size(), known->second});
  }
  const std::vector<std::int64_t> costs = scorer_.score(unknown);
  if (costs_.size() + unknown.size() > plan_.memory) costs_.clear();
  for (std::size_t i = 0; i < unknown.size(); ++i) {
    const Candidate& fresh = population_.emplace_back(Candidate{unknown[i], unknown[i].size(), costs[i]});
    Candidate& champion = champions_[fresh.size];
    if (champion.size == 0 || fresh.cost < champion.cost) champion = fresh;
    if (costs_.size() < plan_.memory) costs_.emplace(fresh.subset, fresh.cost);
  }
  rank(population_, plan_.population);
}

std::vector<Candidate> Search::champions() const {
  std::vector<Candidate> seen = champions_;
  std::erase_if(seen, [](const Candidate& each) { return each.size == 0; });
  return seen;
}

}  // namespace millwatch::sensors::selection
