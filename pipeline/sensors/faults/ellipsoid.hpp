#pragma once

#include <optional>

#include "pipeline/sensors/faults/projector.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors::faults {

/// Healthy rows as a centre and a covariance, D' D + diag(own).
struct Scatter {
  Scatter() = default;
  /// Of these rows, each with a weight. A missing value counts as the mean.
  Scatter(const Samples& values, const Indices& which, const Column& weights);
  explicit Scatter(const Clusters& clusters);

  /// Adds the other's covariance.
  void widen(const Scatter& other);

  Row centre;
  Matrix deviations;
  Row own;
  double rows = 0;
};

/// How a scatter is made a model.
struct Recipe {
  /// The share of the variance in the components, for textbook PCA.
  std::optional<double> pca;
  /// With all of its correlations, or else with those of a few common factors.
  bool whole = true;

  /// Whole, if there are the rows for that and the tags are few enough to score so.
  static Recipe for_size(std::optional<double> pca, Index rows, Index tags);
};

/// A row as one model sees it: along each axis, and its squared length.
struct Projection {
  Row along;
  double square = 0;
};

/// One model of healthy rows. In z = (x - centre) * unit, they have `variance` along the axes, and 1 in any direction
/// that is left.
struct Ellipsoid {
  Ellipsoid() = default;
  Ellipsoid(const Scatter& scatter, const Recipe& recipe);

  Index tags() const { return centre.size(); }
  bool whole() const { return axes.cols() == tags(); }
  Basis basis() const;
  Scatter scatter() const;

  /// The squared Mahalanobis distance or, for PCA, the larger of T2 and Q over its limit; times the gain.
  double score(const Projection& row) const;
  double t2(const Projection& row) const;
  double q(const Projection& row) const;
  /// M z, for the quadratic form z' M z: the distance, or for PCA the sum of T2 and Q over their limits.
  Row pull(const Row& z) const;
  /// M, as a weight for each squared projection and one for the squared length.
  Row weights() const;
  double length_weight() const { return whole() ? 0 : 1; }

  Row centre;
  Row unit;
  /// A unit column each.
  Matrix axes;
  Row variance;
  /// 0 unless it is textbook PCA.
  Index components = 0;
  double t2_limit = 0;
  double q_limit = 0;
  /// Makes the scores of several models comparable.
  double gain = 1;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(centre, unit, axes, variance, components, t2_limit, q_limit, gain);
  }
};

/// Gives a set of missing tags their likeliest values, given the others. The distance is then that of those alone.
class Completion {
 public:
  Completion() = default;
  Completion(const Ellipsoid& model, const Indices& missing);

  /// From a projection in which they were 0. Returns their z.
  Row complete(Projection& row) const;
  /// M's diagonal, with the missing tags following each of the others.
  Row diagonal(const Ellipsoid& model) const;
  /// The standard deviation of each one's z about that value.
  Column deviations(const Ellipsoid& model) const;

 private:
  /// Both have a row for each missing tag.
  Matrix axes_;
  Matrix guess_;
};

/// A row with gaps, in fp64 and in full.
struct Examined {
  Examined(const Ellipsoid& model, std::span<const float> row, const Indices& missing, const Completion& completion);

  Row z;
  Projection projection;
};

}  // namespace millwatch::sensors::faults
