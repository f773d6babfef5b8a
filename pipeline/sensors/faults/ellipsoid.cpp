#include "pipeline/sensors/faults/ellipsoid.hpp"

#include <algorithm>

#include "pipeline/sensors/faults/pca_limits.hpp"

namespace millwatch::sensors::faults {
namespace {

/// The share of each tag's variance that is taken for its own, so that collinear tags leave no direction without any.
constexpr double kShrinkage = 1e-6;
/// Of a scaled tag, which may stand still in one state.
constexpr double kLeastSd = 0.01;
/// Of one that has no values in a state: all of its span.
constexpr double kUnknownSd = 2;
constexpr Index kMostWholeTags = 128;
constexpr Index kRowsPerAxis = 5;
constexpr Index kMostFactors = 32;
/// The least share of a tag's variance that the factors leave.
constexpr double kLeastOwn = 1e-3;

void fit_whole(Ellipsoid& model, const Matrix& deviations, const Scatter& scatter, std::optional<double> pca) {
  Matrix correlation = transposed_product(deviations, deviations);
  correlation.diagonal().setOnes();
  PrincipalAxes principal = eigen_axes(correlation);
  model.axes = std::move(principal.axes);
  model.variance = (1 - kShrinkage) * principal.sizes.max(0) + kShrinkage;
  if (!pca) return;
  const int tags = static_cast<int>(model.tags());
  const int kept = count_components(principal.sizes.data(), tags, *pca);
  model.components = kept;
  model.variance.head(kept) = principal.sizes.head(kept);
  model.t2_limit = t2_limit(kept, std::max(scatter.rows, 2.0));
  model.q_limit = q_limit(principal.sizes.data() + kept, tags - kept);
}

/// The covariance F F' + diag(own) is, once each tag is divided by its own noise, 1 + B B'.
void fit_factors(Ellipsoid& model, const Matrix& deviations) {
  const Index factors = std::min({kMostFactors, model.tags() / 2, deviations.rows() / kRowsPerAxis});
  model.axes.resize(model.tags(), 0);
  if (factors == 0) return;
  const PrincipalAxes principal = principal_axes(deviations, factors);
  Table loadings = principal.axes.array().rowwise() * principal.sizes;
  const Column noise = (1 - loadings.square().rowwise().sum()).max(kLeastOwn).sqrt();
  loadings.colwise() /= noise;
  model.unit /= noise.transpose();
  const PrincipalAxes turn = eigen_axes(transposed_product(loadings, loadings));
  const Index rank = (turn.sizes > kShrinkage).count();
  model.variance = turn.sizes.head(rank) + 1;
  if (rank == 0) return;
  model.axes = product(loadings, turn.axes.leftCols(rank)).array().rowwise() / turn.sizes.head(rank).sqrt();
}

std::vector<float> narrowed(const auto& values) {
  std::vector<float> out(values.size());
  Samples::Map(out.data(), values.rows(), values.cols()) = values.array().template cast<float>();
  return out;
}

Row times(const Row& row, const Matrix& matrix) { return (row.matrix() * matrix).array(); }
Row times_transposed(const Row& row, const Matrix& matrix) { return (row.matrix() * matrix.transpose()).array(); }

}  // namespace

Scatter::Scatter(const Samples& values, const Indices& which, const Column& weights)
    : deviations(values(which, Eigen::all).cast<double>()), rows(static_cast<double>(which.size())) {
  const Column share = weights / weights.sum();
  Row present = Row::Zero(values.cols());
  centre = present;
  for (Index i = 0; i < deviations.rows(); ++i) {
    const auto row = deviations.row(i).array();
    present += row.isNaN().select(0, Row::Constant(row.size(), share[i]));
    centre += row.isNaN().select(0, share[i] * row);
  }
  const Mask known = present * rows > 1.5;
  centre = known.select(centre / present, 0);
  own = known.select(0, Row::Constant(known.size(), kUnknownSd * kUnknownSd));
  const Row factor = known.select((rows / (present * rows - 1)).sqrt(), 0);
  for (Index i = 0; i < deviations.rows(); ++i) {
    auto row = deviations.row(i).array();
    row = row.isNaN().select(0, (row - centre) * factor * std::sqrt(share[i]));
  }
}

Scatter::Scatter(const Clusters& clusters) : rows(clusters.count.sum()) {
  const Column share = clusters.count / rows;
  centre = (clusters.mean.colwise() * share).colwise().sum();
  deviations = (clusters.mean.rowwise() - centre).colwise() * share.sqrt();
  own = (clusters.variance.colwise() * share).colwise().sum();
}

void Scatter::widen(const Scatter& other) {
  deviations.conservativeResize(deviations.rows() + other.deviations.rows(), Eigen::NoChange);
  deviations.bottomRows(other.deviations.rows()) = other.deviations;
  own += other.own;
}

Recipe Recipe::for_size(std::optional<double> pca, Index rows, Index tags) {
  return {pca, pca || (tags <= kMostWholeTags && rows >= kRowsPerAxis * tags)};
}

Ellipsoid::Ellipsoid(const Scatter& scatter, const Recipe& recipe) : centre(scatter.centre) {
  Row squares = scatter.own;
  for (const auto& row : scatter.deviations.rowwise()) squares += row.array().square();
  unit = 1 / squares.sqrt().max(kLeastSd);
  const Matrix deviations = scatter.deviations.array().rowwise() * unit;
  recipe.whole ? fit_whole(*this, deviations, scatter, recipe.pca) : fit_factors(*this, deviations);
}

Basis Ellipsoid::basis() const { return {narrowed(centre), narrowed(unit), narrowed(Matrix(axes.transpose()))}; }

Scatter Ellipsoid::scatter() const {
  Scatter scatter;
  scatter.centre = centre;
  scatter.deviations = (axes.array().rowwise() * (variance - length_weight()).sqrt()).transpose().rowwise() / unit;
  scatter.own = length_weight() / unit.square();
  return scatter;
}

double Ellipsoid::t2(const Projection& row) const {
  return (row.along.head(components).square() / variance.head(components)).sum();
}

double Ellipsoid::q(const Projection& row) const { return row.along.tail(tags() - components).square().sum(); }

double Ellipsoid::score(const Projection& row) const {
  if (components > 0) return gain * std::max(t2(row) / t2_limit, q(row) / q_limit);
  const double rest = whole() ? 0 : std::max(row.square - row.along.square().sum(), 0.0);
  return gain * ((row.along.square() / variance).sum() + rest);
}

Row Ellipsoid::weights() const {
  Row weights = 1 / variance - length_weight();
  if (components == 0) return weights;
  weights.head(components) /= t2_limit;
  weights.tail(tags() - components) = 1 / q_limit;
  return weights;
}

Row Ellipsoid::pull(const Row& z) const {
  return times_transposed(times(z, axes) * weights(), axes) + length_weight() * z;
}

Completion::Completion(const Ellipsoid& model, const Indices& missing) : axes_(model.axes(missing, Eigen::all)) {
  guess_ = axes_;
  if (axes_.size() == 0) return;
  if (model.whole()) {
    const Matrix weighted = axes_.array().rowwise() / model.variance;
    guess_ = -solve(product_transposed(weighted, axes_), weighted);
    return;
  }
  // Through the factors, so that the cost grows with the missing tags and not with their cube.
  Matrix precision = -transposed_product(axes_, axes_);
  precision.diagonal().array() += (model.variance / (model.variance - 1)).transpose();
  guess_ = solve(precision, axes_.transpose()).transpose();
}

Row Completion::complete(Projection& row) const {
  if (axes_.size() == 0) return Row::Zero(axes_.rows());
  Row z = times_transposed(row.along, guess_);
  row.along += times(z, axes_);
  row.square += z.square().sum();
  return z;
}

Row Completion::diagonal(const Ellipsoid& model) const {
  Table along = model.axes;
  Column square = Column::Ones(model.tags());
  if (axes_.size() > 0) {
    const Table followers = product_transposed(model.axes, guess_);
    along += product(followers, axes_).array();
    square += followers.square().rowwise().sum();
  }
  return ((along.square().rowwise() * model.weights()).rowwise().sum() + model.length_weight() * square).transpose();
}

Column Completion::deviations(const Ellipsoid& model) const {
  if (model.whole()) return (guess_.array().square().rowwise() * model.variance).rowwise().sum().sqrt();
  return (1 + (guess_.array() * axes_.array()).rowwise().sum()).sqrt();
}

Examined::Examined(const Ellipsoid& model, std::span<const float> row, const Indices& missing,
                   const Completion& completion)
    : z((Eigen::Array<float, 1, Eigen::Dynamic>::Map(row.data(), model.tags()).cast<double>() - model.centre) *
        model.unit) {
  z(missing) = 0;
  projection = {times(z, model.axes), z.square().sum()};
  z(missing) = completion.complete(projection);
}

}  // namespace millwatch::sensors::faults
