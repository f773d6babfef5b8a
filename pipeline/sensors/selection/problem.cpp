#include "pipeline/sensors/selection/problem.hpp"

#include <cmath>

#include "pipeline/sensors/faults/pca_limits.hpp"
#include "pipeline/sensors/selection/subset_pca.hpp"

namespace millwatch::sensors::selection {
namespace {

/// An error of 1, as a cost. Whole numbers add up the same in any order.
constexpr double kWhole = 1e15;
/// Standard deviations. Beyond it a row alarms anyway, and its squares might overflow.
constexpr double kFarthest = 1e9;

Table half_of(const Table& rows, int which) {
  const Index first = rows.rows() / 2;
  return which == 0 ? rows.topRows(first) : rows.bottomRows(rows.rows() - first);
}

}  // namespace

TestRows TestRows::half(int which) const {
  TestRows part{half_of(healthy, which), {}};
  if (faults.size() == 1) part.faults = {half_of(faults[0], which)};
  for (std::size_t i = which; faults.size() > 1 && i < faults.size(); i += 2) part.faults.push_back(faults[i]);
  return part;
}

Problem::Problem(const Table& training, TestRows test, double variance) : test_(std::move(test)) {
  const auto rows = static_cast<double>(training.rows());
  const Row mean = training.colwise().mean();
  const Row sd = ((training.rowwise() - mean).square().colwise().sum() / (rows - 1)).sqrt();
  const Matrix z = (training.rowwise() - mean).rowwise() / sd;
  const Matrix correlation = transposed_product(z, z) / (rows - 1);
  trial_ = {static_cast<int>(z.cols()), {correlation.data(), correlation.data() + correlation.size()}, variance, {0}};
  for (int kept = 1; kept <= trial_.tags; ++kept) trial_.t2_limits.push_back(t2_limit(kept, rows));

  std::vector<std::pair<Table*, double>> parts{{&test_.healthy, kWhole}};
  Index total = test_.healthy.rows();
  for (Table& fault : test_.faults) {
    parts.emplace_back(&fault, -kWhole / static_cast<double>(test_.faults.size()));
    total += fault.rows();
  }
  total = (total + SubsetTrial::kRowBlock - 1) / SubsetTrial::kRowBlock * SubsetTrial::kRowBlock;
  trial_.columns.resize(total * trial_.tags);
  auto columns = Eigen::ArrayXXf::Map(trial_.columns.data(), total, trial_.tags);
  for (const auto& [table, cost] : parts) {
    *table = ((table->rowwise() - mean).rowwise() / sd).min(kFarthest).max(-kFarthest);
    columns.middleRows(trial_.rows(), table->rows()) = table->cast<float>();
    trial_.costs.resize(trial_.rows() + table->rows(), std::llround(cost / static_cast<double>(table->rows())));
  }
  trial_.costs.resize(total);
}

Rates Problem::rates(const Subset& subset) const {
  const SubsetPca pca(trial_, subset);
  const auto alarm_share = [&](const Table& rows) {
    const Table squares = product(Matrix(rows(Eigen::all, pca.tags)), pca.weights).array().square();
    const Column t2 = squares.leftCols(pca.components).rowwise().sum();
    const Column q = squares.rightCols(squares.cols() - pca.components).rowwise().sum();
    return static_cast<double>((t2.max(q) > 1).count()) / static_cast<double>(rows.rows());
  };
  Rates rates{pca.components, alarm_share(test_.healthy)};
  for (const Table& fault : test_.faults) rates.missed += 1 - alarm_share(fault);
  rates.missed /= static_cast<double>(test_.faults.size());
  return rates;
}

}  // namespace millwatch::sensors::selection
