#include "pipeline/core/algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <numeric>
#include <random>

namespace millwatch {
namespace {

/// Orthonormal columns that nearly span the top `count` right singular vectors. That needs only single precision.
Matrix leading_subspace(const Matrix& x, Index count) {
  constexpr int kIterations = 6;
  const Eigen::MatrixXf columns = x.transpose().cast<float>();
  std::mt19937 random(1);  // its raw output, unlike a distribution's, is the same in every standard library
  Eigen::MatrixXd basis(x.cols(), count);
  for (double& value : basis.reshaped()) value = static_cast<double>(random()) / std::mt19937::max() - 0.5;
  for (int i = 0; i < kIterations; ++i) {
    const Eigen::MatrixXf scores = columns.transpose() * Eigen::MatrixXf(basis.cast<float>());
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(Eigen::MatrixXf(columns * scores).cast<double>());
    basis = qr.householderQ() * Eigen::MatrixXd::Identity(x.cols(), count);
  }
  return basis;
}

}  // namespace

Matrix product(const Operand& a, const Operand& b) { return a * b; }
Matrix transposed_product(const Operand& a, const Operand& b) { return a.transpose() * b; }
Matrix product_transposed(const Operand& a, const Operand& b) { return a * b.transpose(); }

Matrix solve(const Matrix& a, const Matrix& b) {
  return Eigen::MatrixXd(Eigen::LLT<Eigen::MatrixXd>(a).solve(Eigen::MatrixXd(b)));
}

PrincipalAxes eigen_axes(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvectors().rowwise().reverse(), solver.eigenvalues().reverse().array().transpose()};
}

PrincipalAxes principal_axes(const Matrix& x, Index count) {
  constexpr Index kSpare = 10;
  // With few columns, all of them cost less than iterating, and the answer is exact.
  const bool whole = x.cols() <= 3 * (count + kSpare);
  const Matrix basis = whole ? Matrix::Identity(x.cols(), x.cols()) : leading_subspace(x, count + kSpare);
  const auto gram = [](const Matrix& m) { return transposed_product(m, m); };
  const PrincipalAxes within = eigen_axes(whole ? gram(x) : gram(product(x, basis)));
  return {product(basis, within.axes.leftCols(count)), within.sizes.head(count).max(0).sqrt()};
}

double weighted_quantile(const Column& values, const Column& weights, double q) {
  std::vector<std::pair<double, double>> items(values.size());
  for (Index i = 0; i < values.size(); ++i) items[i] = {values[i], weights[i]};
  double wanted = q * weights.sum();
  auto first = items.begin();
  auto last = items.end();
  while (last - first > 1) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last, [](const auto& a, const auto& b) { return a.first < b.first; });
    const double below = std::accumulate(first, middle, 0.0, [](double sum, const auto& i) { return sum + i.second; });
    if (below >= wanted) {
      last = middle;
    } else {
      wanted -= below;
      first = middle;
    }
  }
  return first->first;
}

double quantile(std::vector<double>& values, double q) {
  const double position = q * static_cast<double>(values.size() - 1);
  const auto low = values.begin() + static_cast<Index>(position);
  std::nth_element(values.begin(), low, values.end());
  if (low + 1 == values.end()) return *low;
  return *low + (position - std::floor(position)) * (*std::min_element(low + 1, values.end()) - *low);
}

Indices indices_of(const Mask& mask) {
  Indices which;
  for (Index j = 0; j < mask.size(); ++j) {
    if (mask[j]) which.push_back(j);
  }
  return which;
}

Indices union_of(const Indices& some, const Indices& others) {
  Indices all;
  std::ranges::set_union(some, others, std::back_inserter(all));
  return all;
}

Indices ranking(const Row& values) {
  Indices order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return values[i]; });
  return order;
}

}  // namespace millwatch
