#pragma once

#include <random>
#include <unordered_map>

#include "pipeline/sensors/selection/subset_scorer.hpp"

namespace millwatch::sensors::selection {

struct Candidate {
  Subset subset;
  /// The two objectives.
  int size = 0;
  std::int64_t cost = 0;
  /// From 0, the non-dominated one.
  int front = 0;
  double crowding = 0;
};

/// Drops twins, sets each one's front and crowding distance, and leaves the best `kept` by those, best first. With two
/// objectives a sort is all that the fronts take.
void rank(std::vector<Candidate>& candidates, std::size_t kept);

/// NSGA-II over subsets of tags (docs/select.md). Its course depends on the seed and the scores alone.
class Search {
 public:
  struct Plan {
    int tags = 0;
    int population = 0;
    std::uint64_t seed = 0;
    /// The subsets whose scores are remembered, at about 50 bytes each.
    std::size_t memory = std::size_t{1} << 21;
  };

  /// Scores the first generation. The scorer must be loaded, and outlive it.
  Search(SubsetScorer& scorer, const Plan& plan);

  /// Breeds and scores as many again, and keeps the better half of all.
  void advance();
  /// The best of each size that has been seen, with the smallest first.
  std::vector<Candidate> champions() const;

 private:
  struct Hash {
    std::size_t operator()(const Subset& subset) const {
      return subset.words[0] ^ (subset.words[1] * 0x9e3779b97f4a7c15);
    }
  };

  int below(int count) { return static_cast<int>(random_() % count); }
  Subset breed();
  void mutate(Subset& subset);
  void admit(const std::vector<Subset>& subsets);

  SubsetScorer& scorer_;
  Plan plan_;
  /// Its raw output, unlike a distribution's, is the same in every standard library.
  std::mt19937_64 random_;
  /// Best first.
  std::vector<Candidate> population_;
  std::vector<Candidate> champions_;
  std::unordered_map<Subset, std::int64_t, Hash> costs_;
};

}  // namespace millwatch::sensors::selection
