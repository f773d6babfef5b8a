#pragma once

#include "millwatch/v1/events.pb.h"
#include "pipeline/images/frame_intake.hpp"

namespace millwatch::images {

/// Counts of particles, by diameter in steps of a quarter of a percent.
using SizeSteps = std::map<int, std::uint64_t>;

/// The normal distribution of sizes, and how far a window may be from it by chance.
class SizeModel {
 public:
  /// Hops must come in order.
  void learn(const Pane& pane, const ImageConfig& config);
  /// Comes after the last hop.
  void finish();

  std::int64_t panes() const { return panes_; }
  const Pool& pool() const { return pool_; }
  TimePoint end() const { return end_; }
  /// None while it has under a window of frames to go by.
  std::optional<Lighting> lighting(const ImageConfig& config) const;

  /// The Kolmogorov-Smirnov distance, from 0 to 1, but for a change of diameters within the tolerance.
  double dissimilarity(const SizeTally& window, double tolerance) const;
  /// For a window of so many particles.
  double limit(double particles) const;
  v1::Baseline report(const ImageConfig& config) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(start_, end_, panes_, pool_, blocks_, block_end_, steps_, windows_, window_particles_, unrest_);
  }

 private:
  /// As a share of the diameters. None if even a doubling would go unnoticed.
  std::optional<double> smallest_detectable_change(double tolerance) const;

  TimePoint start_;
  TimePoint end_;
  std::int64_t panes_ = 0;
  Pool pool_;
  /// Windows that do not overlap, until finish().
  std::vector<SizeSteps> blocks_;
  TimePoint block_end_;

  SizeSteps steps_;
  /// The blocks that had particles, and how many each.
  int windows_ = 0;
  double window_particles_ = 0;
  /// What the square of the limit gains because windows differ by more than chance, in units of chance's variance.
  double unrest_ = 0;
};

}  // namespace millwatch::images
