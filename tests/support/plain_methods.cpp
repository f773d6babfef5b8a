#include "tests/support/plain_methods.hpp"

#include <cmath>

#include "pipeline/sensors/faults/pca_limits.hpp"

namespace millwatch::test {
namespace {

Column distances(const Table& units, const Row& row) { return (units.rowwise() - row).abs().rowwise().sum(); }

/// Of each unit, around the one that is nearest to the row.
Column neighbourhood(const Table& units, const Row& row, double radius) {
  Index best = 0;
  distances(units, row).minCoeff(&best);
  const auto side = static_cast<Index>(std::lround(std::sqrt(units.rows())));
  Column squares(units.rows());
  for (Index unit = 0; unit < units.rows(); ++unit) {
    const Index across = unit % side - best % side;
    const Index down = unit / side - best / side;
    squares[unit] = static_cast<double>(across * across + down * down);
  }
  return (-squares / (2 * radius * radius)).exp();
}

}  // namespace

PlainPca::PlainPca(const Table& training, Indices tags) : tags_(std::move(tags)) {
  const Table x = training(Eigen::all, tags_);
  const auto n = static_cast<double>(x.rows());
  mean_ = x.colwise().mean();
  sd_ = ((x.rowwise() - mean_).square().colwise().sum() / (n - 1)).sqrt();
  const Table z = (x.rowwise() - mean_).rowwise() / sd_;
  principal_ = eigen_axes(transposed_product(z, z) / (n - 1));
  while (principal_.sizes.head(kept_).sum() / principal_.sizes.sum() < 0.95) ++kept_;
  t2_limit_ = sensors::t2_limit(static_cast<double>(kept_), n);
  if (kept_ == x.cols()) return;
  const Row rest = principal_.sizes.tail(x.cols() - kept_);
  const double one = rest.sum();
  const double two = rest.square().sum();
  const double h = 1 - 2 * one * rest.cube().sum() / (3 * two * two);
  q_limit_ =
      one * std::pow(2.3263478740 * std::sqrt(2 * two * h * h) / one + 1 + two * h * (h - 1) / (one * one), 1 / h);
}

double PlainPca::alarm_share(const Table& rows) const {
  const Table z = (rows(Eigen::all, tags_).rowwise() - mean_).rowwise() / sd_;
  const Table squares = product(z, principal_.axes).array().square();
  double alarms = 0;
  for (const auto& row : squares.rowwise()) {
    const double t2 = (row.head(kept_) / principal_.sizes.head(kept_)).sum();
    alarms += t2 > t2_limit_ || row.tail(row.size() - kept_).sum() > q_limit_ ? 1 : 0;
  }
  return alarms / static_cast<double>(rows.rows());
}

Table plain_map(const Table& rows, Table units, const std::vector<double>& radii, const std::vector<double>& rates) {
  for (std::size_t epoch = 0; epoch < radii.size(); ++epoch) {
    Table sums = Table::Zero(units.rows(), units.cols());
    Column weights = Column::Zero(units.rows());
    for (const auto& row : rows.rowwise()) {
      const Column h = neighbourhood(units, row, radii[epoch]);
      weights += h;
      for (Index j = 0; j < units.cols(); ++j) {
        sums.col(j) += h * row[j];
        if (!rates.empty()) units.col(j) += rates[epoch] * h * (row[j] - units.col(j));
      }
    }
    if (rates.empty()) units = sums.colwise() / weights;
  }
  return units;
}

double plain_quantisation_error(const Table& rows, const Table& units) {
  double sum = 0;
  for (const auto& row : rows.rowwise()) sum += distances(units, row).minCoeff();
  return sum / static_cast<double>(rows.rows());
}

}  // namespace millwatch::test
