#pragma once

#include "pipeline/images/seen_frame.hpp"

namespace millwatch::images {

/// A place at which like particles have been seen, within the region.
struct Spot {
  /// Where it was first seen, so that a particle that creeps along leaves it.
  double x = 0;
  double y = 0;
  Particle last;
  /// The frames with it, less those without.
  int sightings = 0;
  bool stuck = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(x, y, last, sightings, stuck);
  }
};

/// Tells particles that sit on the window from those that pass it. A spot lasts only while most frames show it, so
/// there are about as many as one frame has particles.
class Spots {
 public:
  /// A spot is stuck from `stuck_after` sightings, until as many frames have lacked it. With 0, none is.
  std::vector<Fate> follow(const std::vector<Particle>& particles, int stuck_after);
  /// Keeps the spots where they are in the frame when the region changes.
  void move_region(const Box& from, const Box& to);
  /// Largest first.
  std::vector<Spot> stuck() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(spots_);
  }

 private:
  /// Calls `visit(number)` for the spots in or near the particle's box.
  template <class Visit>
  void for_each_near(const Particle& particle, Visit visit) const;

  /// By bands of rows, and then from left to right.
  std::vector<Spot> spots_;
};

}  // namespace millwatch::images
