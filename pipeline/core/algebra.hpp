#pragma once

#include <Eigen/Core>
#include <vector>

namespace millwatch {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
/// A row per sample or micro-cluster, a column per tag.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Table = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
/// A value per sample or micro-cluster.
using Column = Eigen::ArrayXd;
/// A value per tag.
using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
using Mask = Eigen::Array<bool, 1, Eigen::Dynamic>;
/// Takes a Matrix or a Table without copying it.
using Operand = Eigen::Ref<const Matrix>;

/// a b, a' b and a b'. Eigen's products are slow to compile, so they are compiled once.
Matrix product(const Operand& a, const Operand& b);
Matrix transposed_product(const Operand& a, const Operand& b);
Matrix product_transposed(const Operand& a, const Operand& b);

/// x such that a x = b, for a positive definite a.
Matrix solve(const Matrix& a, const Matrix& b);

struct PrincipalAxes {
  /// A unit column each, the largest first.
  Matrix axes;
  Row sizes;
};

/// The eigenvectors of a symmetric matrix, with its eigenvalues as the sizes.
PrincipalAxes eigen_axes(const Matrix& symmetric);

/// The top right singular vectors and values of x, by subspace iteration from a fixed start. It never forms x' x.
PrincipalAxes principal_axes(const Matrix& x, Index count);

/// The least value with at least the share q of the weight at or below it.
double weighted_quantile(const Column& values, const Column& weights, double q = 0.5);

/// By linear interpolation. Reorders the values, of which there must be one.
double quantile(std::vector<double>& values, double q = 0.5);

/// Of the elements that are true.
Indices indices_of(const Mask& mask);

/// Of ascending lists.
Indices union_of(const Indices& some, const Indices& others);

/// The indices of the values, largest value first; ties keep their order.
Indices ranking(const Row& values);

}  // namespace millwatch
