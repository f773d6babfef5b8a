#include "pipeline/sensors/drift/factor_model.hpp"

#include <algorithm>

namespace millwatch::sensors::drift {
namespace {

constexpr int kRefinements = 3;
constexpr Index kMostPeels = 3;
/// A peeled tag counts about in full up to this square, and then only by its logarithm.
constexpr double kTail = 9;

struct Spread {
  Table centres;
  Row sd;
  /// A row per micro-cluster, clipped, and weighted so that its principal axes are those of the rows.
  Matrix deviations;
};

/// Re-estimates the centres and the pooled standard deviations, clipping at the present ones.
void refine(Spread& spread, const Training& training, const Table& fresh_in_pane, const std::vector<Indices>& members,
            const Table& medians) {
  const Clusters& clusters = training.clusters;
  const Row top = kClip * spread.sd;
  const auto fresh = [&](Index i) { return fresh_in_pane.row(training.pane_of[i]); };
  const auto clipped = [&](Index i, Index s) { return (clusters.mean.row(i) - medians.row(s)).min(top).max(-top); };

  Row all_rows = Row::Constant(top.size(), 1e-9);
  Row squares = Row::Zero(top.size());
  Index next = 0;
  for (Index s = 0; s < medians.rows(); ++s) {
    Row rows = Row::Constant(top.size(), 1e-9);
    Row shift = Row::Zero(top.size());
    for (const Index i : members[s]) {
      rows += clusters.count[i] * fresh(i);
      shift += clusters.count[i] * fresh(i) * clipped(i, s);
    }
    shift /= rows;
    for (const Index i : members[s]) {
      auto deviation = spread.deviations.row(next++).array();
      deviation = (clipped(i, s) - shift) * fresh(i) * std::sqrt(clusters.count[i]);
      squares += deviation.square() + clusters.count[i] * fresh(i) * clusters.variance.row(i).min(top.square());
    }
    spread.centres.row(s) = medians.row(s) + shift;
    all_rows += rows;
  }
  spread.sd = (squares / all_rows).sqrt().max(kFloor);
}

}  // namespace

/// In two passes, as Eigen does not vectorise the one that finds a place.
Index largest(const Eigen::Ref<const Row>& values) {
  const double size = values.abs().maxCoeff();
  Index place = 0;
  while (place + 1 < values.size() && std::abs(values[place]) < size) ++place;
  return place;
}

Deviation Positions::from(Index state) const {
  const auto offsets = [&](Table Deviation::* part) -> Table {
    return (clusters.*part).rowwise() - (centres.*part).row(state);
  };
  return {offsets(&Deviation::level), offsets(&Deviation::residual), offsets(&Deviation::load)};
}

Deviation gather(std::span<const Positions> parts, const Indices& which, Index state) {
  const Index each = parts[0].clusters.level.rows();
  const auto offsets = [&](Table Deviation::* table) {
    const auto centre = (parts[0].centres.*table).row(state);
    Table rows(which.size(), centre.size());
    for (Index i = 0; i < rows.rows(); ++i)
      rows.row(i) = (parts[which[i] / each].clusters.*table).row(which[i] % each) - centre;
    return rows;
  };
  return {offsets(&Deviation::level), offsets(&Deviation::residual), offsets(&Deviation::load)};
}

FactorModel::FactorModel(const Training& training, const std::vector<Indices>& members, const Table& medians,
                         Index factors) {
  const Index tags = medians.cols();
  Index nodes = 0;
  double rows = 0;
  for (const Indices& state : members) {
    nodes += std::ssize(state);
    rows += training.clusters.count(state).sum();
  }
  Spread spread{medians, Row::Ones(tags), Matrix(nodes, tags)};
  Table fresh(training.panes(), tags);
  for (Index pane = 0; pane < fresh.rows(); ++pane) fresh.row(pane) = (!training.stale[pane]).cast<double>();
  for (int i = 0; i < kRefinements; ++i) refine(spread, training, fresh, members, medians);
  centres_ = spread.centres;
  sd_ = spread.sd;

  spread.deviations.array().rowwise() *= Row(1 / (sd_ * std::sqrt(rows)));
  factors = std::min({factors, tags / 2, nodes});
  const PrincipalAxes principal = principal_axes(spread.deviations, factors);
  loadings_ = principal.axes.array().rowwise() * principal.sizes;
  own_ = (1 - loadings_.array().square().rowwise().sum()).max(kFloor).transpose();
  invert();
  root_ = diagonal_.sqrt();
}

void FactorModel::invert() {
  const Matrix identity = Matrix::Identity(loadings_.cols(), loadings_.cols());
  weights_ = loadings_.array().colwise() * Row(1 / own_).transpose();
  gains_ = product(weights_, solve(identity + transposed_product(loadings_, weights_), identity));
  diagonal_ = 1 / own_ - (weights_.array() * gains_.array()).rowwise().sum().transpose();
}

FactorModel FactorModel::without(const Mask& tags) const {
  FactorModel rest = *this;
  if (!tags.any()) return rest;
  rest.own_ = tags.select(HUGE_VAL, own_);
  rest.invert();
  rest.diagonal_ = tags.select(1, rest.diagonal_);  // only divides their residuals of 0
  return rest;
}

std::vector<Normal> FactorModel::normals() const {
  Normal shared{{}, 1 / (sd_ * own_.sqrt()), Matrix(sd_.size(), 0), Row(0)};
  if (loadings_.cols() > 0) {
    const Matrix loadings = loadings_.array().colwise() / own_.sqrt().transpose();
    const PrincipalAxes inner = eigen_axes(transposed_product(loadings, loadings));
    shared.axes = product(loadings, inner.axes).array().rowwise() / inner.sizes.max(1e-12).sqrt();
    shared.variance = 1 + inner.sizes.max(0);
  }
  std::vector<Normal> states(centres_.rows(), shared);
  for (Index s = 0; s < centres_.rows(); ++s) states[s].centre = centres_.row(s);
  return states;
}

Positions FactorModel::locate(const Eigen::Ref<const Table>& means) const {
  return {deviation(means), deviation(centres_)};
}

Deviation FactorModel::deviation(const Eigen::Ref<const Table>& means) const {
  Table level = (means.rowwise() - centres_.row(0)).rowwise() * Row(1 / sd_);
  Table load = product(level, gains_);
  const Matrix shared = product_transposed(load, weights_);
  Table residual = (level.rowwise() * Row(1 / own_) - shared.array()).rowwise() * Row(1 / root_);
  return {std::move(level), std::move(residual), std::move(load)};
}

Distance FactorModel::distance(const Positions& positions, Index state) const {
  const auto& [clusters, centres] = positions;
  Table load = clusters.load.rowwise() - centres.load.row(state);
  Table residual(load.rows(), root_.size());
  Column total(load.rows());
  for (Index i = 0; i < total.size(); ++i) {
    residual.row(i) = clusters.residual.row(i) - centres.residual.row(state);
    total[i] = ((clusters.level.row(i) - centres.level.row(state)) * residual.row(i) * root_).sum();
  }
  Column surprise = Column::Zero(total.size());
  const Index peels = std::min(kMostPeels, residual.cols() / 4);
  Indices worst(residual.rows());
  Column amounts(residual.rows());
  for (Index done = 1; done <= peels; ++done) {
    for (Index i = 0; i < residual.rows(); ++i) {
      worst[i] = largest(residual.row(i));
      amounts[i] = residual(i, worst[i]);
    }
    const Column explained = amounts.square() * (root_(worst).square() / diagonal_(worst)).transpose();
    total -= explained;
    surprise += kTail * (1 + explained / kTail).log();
    const Column shifts = amounts * (root_(worst) / diagonal_(worst)).transpose();
    load -= gains_(worst, Eigen::all).array().colwise() * shifts;
    if (done < peels) peel(residual, worst, amounts);
  }
  return {total / static_cast<double>(residual.cols()), total + surprise,
          load.square().rowwise().sum() / static_cast<double>(std::max<Index>(gains_.cols(), 1))};
}

void FactorModel::peel(Table& residuals, const Indices& tags, const Column& amounts) const {
  // Far from a state, most rows have the same worst tag.
  Indices distinct = tags;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  // Away from the diagonal, these are minus the rows of P.
  const Matrix shared = product_transposed(gains_(distinct, Eigen::all), weights_);
  const Row unit = 1 / root_;
  for (Index i = 0; i < residuals.rows(); ++i) {
    const Index j = tags[i];
    const Index place = std::ranges::lower_bound(distinct, j) - distinct.begin();
    const double left = residuals(i, j) - amounts[i];
    residuals.row(i) += amounts[i] * root_[j] / diagonal_[j] * shared.row(place).array() * unit;
    residuals(i, j) = left;
  }
}

}  // namespace millwatch::sensors::drift
