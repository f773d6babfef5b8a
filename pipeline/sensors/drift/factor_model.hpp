#pragma once

#include "pipeline/sensors/baseline/training.hpp"

namespace millwatch::sensors::drift {

/// Deviations beyond this many standard deviations count as spikes.
inline constexpr double kClip = 6;
/// The least standard deviation of a scaled tag, and the least share of its variance that is its own.
inline constexpr double kFloor = 0.01;

/// Of micro-clusters (rows) from a state's centre.
struct Deviation {
  /// d, in standard deviations.
  Table level;
  /// g = P d / sqrt(diag P): what the other tags do not explain (Hawkins' regression-adjusted variables).
  Table residual;

  Deviation pick(const Indices& which) const { return {level(which, Eigen::all), residual(which, Eigen::all)}; }
};

/// Of micro-clusters and of the states' centres, from one common point. Both are linear, so that serves all states.
struct Positions {
  Deviation clusters;
  Deviation centres;

  Deviation from(Index state) const {
    return {clusters.level.rowwise() - centres.level.row(state),
            clusters.residual.rowwise() - centres.residual.row(state)};
  }
};

/// How healthy tags move together: a centre per state, and one covariance F F' + diag(own) for all states.
/// Its inverse P is applied by the Woodbury identity, so time and memory are linear in the number of tags.
class FactorModel {
 public:
  FactorModel() = default;
  /// `members` are the micro-clusters to use of each state, and `medians` the states' rough centres.
  FactorModel(const Training& training, const std::vector<Indices>& members, const Table& medians, Index factors);

  /// Stale tags are put where the others predict them, so that they sway nothing.
  Positions locate(const Table& means, const Mask& stale) const;
  /// d' P d per tag, without the worst few tags: one bad tag must not change the state.
  Column distance(Deviation deviation) const;
  /// Takes from each row of residuals what one of its tags, given per row, explains.
  void peel(Table& residuals, const Indices& tags) const;

  const Table& centres() const { return centres_; }
  const Row& sd() const { return sd_; }
  /// sqrt(diag P).
  const Row& root() const { return root_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(centres_, sd_, own_, weights_, information_, gains_, root_);
  }

 private:
  Deviation deviation(const Table& means, const Indices& stale, const Matrix& predictor) const;

  Table centres_;
  Row sd_;
  Row own_;
  /// P = diag(1 / own) - weights gains', with weights = F / own, information = I + F' weights, and
  /// gains = weights / information.
  Matrix weights_;
  Matrix information_;
  Matrix gains_;
  Row root_;
};

}  // namespace millwatch::sensors::drift
