#pragma once

#include "pipeline/acoustic/event_window.hpp"

namespace millwatch::acoustic {

/// One place's cluster, from hop to hop.
struct Track {
  /// Its number in public, which it gets when it is first published.
  std::uint64_t number = 0;
  Point centre;
  /// How sure it is that the place has more bursts than its surroundings: the log of the odds.
  double evidence = 0;
  /// Its members that `max_events` has pushed out of the window early, by time.
  std::map<TimePoint, std::uint64_t> pushed_out;

  /// What its alarm last said, while it has one: the recent events, and the place.
  std::uint64_t told = 0;
  Point told_centre;
  /// For so long, outages aside, its alarm has had too little to stand on.
  Duration lull{};
  /// It has grown, and not gone quiet since. It is due an alarm whenever no neighbour's or noise stands in the way.
  bool grown = false;
  /// The count and the sum of its members' numbers when its families were found, and what else was last published.
  std::array<std::uint64_t, 2> membership{};
  Families families;
  std::array<std::uint64_t, 3> published{};

  /// Scattered bursts get there less than once in a million clusters.
  bool distinct() const { return evidence >= 12; }
  bool alarmed() const { return told > 0; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(number, centre, evidence, pushed_out, told, told_centre, lull, grown, membership, families, published);
  }
};

/// Gives the clusters of each hop the identities of those before.
class Tracks {
 public:
  /// The rising indices of each track's members in the window. It may have none.
  using Members = std::map<std::uint64_t, std::vector<int>>;

  explicit Tracks(const AcousticConfig& config) : config_(config) {}

  /// Clusters the window anew, and marks its members with their tracks. One that is in no cluster now stays with
  /// the track that it had, so that a cluster fades out and does not vanish.
  void follow(EventWindow& window);
  Members members(const EventWindow& window) const;

  std::map<std::uint64_t, Track>& all() { return tracks_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tracks_, made_);
  }

 private:
  std::vector<std::uint64_t> match(const EventWindow& window, const std::vector<std::vector<int>>& clusters);
  void weigh(const EventWindow& window);

  const AcousticConfig& config_;
  std::map<std::uint64_t, Track> tracks_;
  std::uint64_t made_ = 0;
};

}  // namespace millwatch::acoustic
