#include "pipeline/core/algebra.hpp"

#include <gtest/gtest.h>

#include <random>

namespace millwatch {
namespace {

TEST(WeightedQuantile, IsThatOfTheRepeatedValues) {
  std::mt19937 random(2);
  for (Index size = 1; size < 60; ++size) {
    Column values(size);
    Column weights(size);
    std::vector<double> repeated;
    for (Index i = 0; i < size; ++i) {
      values[i] = static_cast<double>(random() % 20);
      weights[i] = static_cast<double>(1 + random() % 5);
      repeated.insert(repeated.end(), static_cast<std::size_t>(weights[i]), values[i]);
    }
    std::ranges::sort(repeated);
    for (const double q : {0.125, 0.5, 1.0}) {
      EXPECT_EQ(weighted_quantile(values, weights, q),
                repeated[static_cast<std::size_t>(std::ceil(q * weights.sum())) - 1]);
    }
  }
}

TEST(Quantile, Interpolates) {
  std::vector<double> values{40, 10, 30, 20};
  EXPECT_EQ(quantile(values), 25);
  EXPECT_EQ(quantile(values, 0), 10);
  EXPECT_EQ(quantile(values, 1), 40);
}

TEST(PrincipalAxes, AreFoundInNarrowAndWideTables) {
  for (const Index columns : {20, 500}) {
    Matrix x = Matrix::Zero(columns, columns);
    for (Index j = 0; j < columns; ++j) x(j, j) = j == 7 ? 30 : j == 3 ? 20 : 1;
    const auto [axes, sizes] = principal_axes(x, 2);
    EXPECT_NEAR(sizes[0], 30, 1e-9);
    EXPECT_NEAR(sizes[1], 20, 1e-9);
    EXPECT_NEAR(std::abs(axes(7, 0)), 1, 1e-9);
    EXPECT_NEAR(std::abs(axes(3, 1)), 1, 1e-9);
  }
}

}  // namespace
}  // namespace millwatch
