#pragma once

#include <algorithm>
#include <span>

#include "pipeline/sensors/baseline/training.hpp"
#include "pipeline/sensors/expectation.hpp"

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
  /// F' P d: how far along each factor.
  Table load;
};

/// Of micro-clusters and of the states' centres, from one common point. Both are linear, so that serves all states.
struct Positions {
  Deviation clusters;
  Deviation centres;

  Deviation from(Index state) const;
};

/// Of some micro-clusters from a state. The parts hold those of a pane in order, as many in each but the last.
Deviation gather(std::span<const Positions> parts, const Indices& which, Index state);

/// Of each micro-cluster from a state. One bad tag must not change the state, so the worst few are peeled.
struct Distance {
  /// d' P d per tag, without them.
  Column rest;
  /// To choose between states. Here they count a little, since states may differ in just one tag.
  Column cost;
  /// The mean square along the factors, without them. It is about 1 in the baseline.
  Column load;
};

/// Real relations bend, so a linear model is further off where the load is unusual. This multiplies variances.
inline double stretch(double load) { return std::clamp(load / 1.5, 1.0, 4.0); }

/// The place of the first value of the greatest size.
Index largest(const Eigen::Ref<const Row>& values);

/// How healthy tags move together: a centre per state, and one covariance F F' + diag(own) for all states.
/// Its inverse P is applied by the Woodbury identity, so time and memory are linear in the number of tags.
class FactorModel {
 public:
  FactorModel() = default;
  /// `members` are the micro-clusters to use of each state, and `medians` the states' rough centres.
  FactorModel(const Training& training, const std::vector<Indices>& members, const Table& medians, Index factors);

  /// The model of the other tags. These get a residual of 0 and sway nothing; the others keep their scale.
  FactorModel without(const Mask& tags) const;
  Positions locate(const Eigen::Ref<const Table>& means) const;
  Distance distance(const Positions& positions, Index state) const;
  /// How far one tag is, in scaled units, from what the others make of it.
  Column unexplained(const Deviation& deviation, Index tag) const {
    return deviation.residual.col(tag) * (root_[tag] / diagonal_[tag] * sd_[tag]);
  }
  /// Takes an amount from one tag in each row of residuals, and from the other tags what that explains.
  void peel(Table& residuals, const Indices& tags, const Column& amounts) const;

  /// One for each state.
  std::vector<Normal> normals() const;
  const Table& centres() const { return centres_; }
  const Row& sd() const { return sd_; }
  /// sqrt(diag P), with all tags.
  const Row& root() const { return root_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(centres_, sd_, own_, loadings_, weights_, gains_, diagonal_, root_);
  }

 private:
  void invert();
  Deviation deviation(const Eigen::Ref<const Table>& means) const;

  Table centres_;
  Row sd_;
  /// Infinite for a tag that is left out.
  Row own_;
  Matrix loadings_;
  /// P = diag(1 / own) - weights gains', with weights = F / own.
  Matrix weights_;
  Matrix gains_;
  Row diagonal_;
  Row root_;
};

}  // namespace millwatch::sensors::drift
