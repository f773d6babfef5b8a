// The models of the stage faults, and the kernel that measures rows against them.
#include <gmock/gmock.h>

#include "pipeline/sensors/faults/blame.hpp"
#include "tests/support/process_data.hpp"

namespace millwatch::test {
namespace {

using namespace sensors;
using namespace sensors::faults;

std::vector<float> floats(const Table& table) { return {table.data(), table.data() + table.size()}; }

Ellipsoid fitted(const Table& rows, bool whole) {
  return {Scatter(rows.cast<float>(), indices_of(Mask::Constant(rows.rows(), true)), Column::Ones(rows.rows())),
          {std::nullopt, whole}};
}

Matrix covariance_of(const Ellipsoid& model) {
  const Scatter scatter = model.scatter();
  Matrix covariance = transposed_product(scatter.deviations, scatter.deviations);
  covariance.diagonal() += scatter.own.matrix().transpose();
  return covariance;
}

/// Of these tags alone.
double plain_distance(const Ellipsoid& model, const Row& row, const Indices& tags) {
  const Matrix off = (row - model.centre)(tags).matrix().transpose();
  return (off.array() * solve(covariance_of(model)(tags, tags), off).array()).sum();
}

std::vector<float> results_of(Projector& projector, std::span<const float> rows, Index tags, std::size_t bases = 1) {
  projector.project(rows);
  std::vector<float> results;
  for (std::size_t i = 0; i < rows.size() / tags; ++i) {
    for (std::size_t basis = 1; basis < bases; ++basis) projector.result(i, basis);
    std::ranges::copy(projector.result(i, 0), std::back_inserter(results));
  }
  return results;
}

class Projection : public DeviceTest {};
ON_EACH_DEVICE(Projection);

TEST_P(Projection, AgreesWithFloat64AtEveryShape) {
  const auto projector = kernels().projector();
  for (const auto& [tags, count] : {std::pair(1, 1), {3, 9}, {31, 70}, {33, 7}, {130, 65}, {2047, 3}, {2048, 600}}) {
    std::vector<Basis> bases;
    for (const Index axes : {0, 1, 8, 13, 32, 52}) {
      bases.push_back({floats(related_tags(1, tags, 2)), floats(related_tags(1, tags, 3).abs() + 0.5),
                       axes == 0 ? std::vector<float>() : floats(related_tags(axes, tags, 4))});
    }
    Table rows = related_tags(count, tags).cast<float>().cast<double>();
    rows(count / 2, tags / 2) = NAN;
    projector->load(bases);
    const std::vector<float> results = results_of(*projector, floats(rows), tags, bases.size());
    auto result = results.begin();
    for (Index i = 0; i < count; ++i) {
      for (const Basis& basis : bases) {
        const auto widened = [&](const float* values) { return Samples::Map(values, 1, tags).cast<double>().eval(); };
        const Row z =
            rows.row(i).isNaN().select(0, (rows.row(i) - widened(basis.centre.data())) * widened(basis.unit.data()));
        for (Index a = 0; a <= basis.size(); ++a) {
          const Row terms = z * (a < basis.size() ? Row(widened(&basis.axes[a * tags])) : z);
          ASSERT_NEAR(*result++, terms.sum(), 1e-5 * terms.abs().sum()) << tags << " tags, row " << i << ", axis " << a;
        }
      }
      EXPECT_EQ(*result++, i == count / 2 ? 1 : 0);
    }
    EXPECT_EQ(result, results.end());
  }
}

TEST_P(Projection, GivesARowTheSameResultInAnyCompany) {
  for (const Index tags : {40, 300}) {
    const auto projector = kernels().projector();
    projector->load(std::vector{fitted(related_tags(400, tags), tags < 100).basis()});
    const std::vector<float> rows = floats(related_tags(4000, tags, 2));
    const std::vector<float> together = results_of(*projector, rows, tags);
    std::vector<float> apart;
    for (Index first = 0, count = 1; first < 4000; first += count++) {
      const auto part = std::span(rows).subspan(first * tags, std::min(count, 4000 - first) * tags);
      std::ranges::copy(results_of(*projector, part, tags), std::back_inserter(apart));
    }
    EXPECT_TRUE(apart == together) << tags;
    EXPECT_THAT(results_of(*projector, {}, tags), testing::IsEmpty());
  }
}

/// `device: auto` relies on it, as it gives a row to either.
TEST_P(Projection, AddsUpWideRowsAsAWarpDoes) {
  if (GetParam() == "cpu" && !cpu_projects_like_gpu(256)) GTEST_SKIP() << "this processor has no fused multiply-add";
  const auto projector = kernels().projector();
  for (const Index tags : {256, 301, 2048}) {
    const Basis basis{floats(related_tags(1, tags, 2)), floats(related_tags(1, tags, 3).abs() + 0.5),
                      floats(related_tags(35, tags, 4))};
    std::vector<float> rows = floats(related_tags(9, tags));
    rows[7] = NAN;
    std::vector<float> expected;
    for (Index i = 0; i < 9; ++i) {
      for (Index a = 0; a <= basis.size(); ++a) {
        std::array<float, 32> lanes{};
        for (Index j = 0; j < tags; ++j) {
          const float z = std::isnan(rows[i * tags + j]) ? 0 : (rows[i * tags + j] - basis.centre[j]) * basis.unit[j];
          lanes[j % 32] = std::fma(z, a < basis.size() ? basis.axes[a * tags + j] : z, lanes[j % 32]);
        }
        for (int half = 16; half > 0; half /= 2) {
          for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
        }
        expected.push_back(lanes[0]);
      }
      expected.push_back(i == 0 ? 1 : 0);
    }
    projector->load(std::vector{basis});
    EXPECT_EQ(results_of(*projector, rows, tags), expected) << tags;
  }
}

TEST_P(Projection, ScoresARowWithGapsByTheTagsThatItHas) {
  constexpr Index kTags = 24;
  for (const bool whole : {true, false}) {
    const Ellipsoid model = fitted(related_tags(500, kTags), whole);
    Gauge gauge(kernels());
    gauge.load({&model});
    Table rows = related_tags(kTags, kTags, 2);
    for (Index i = 0; i < kTags; ++i) rows.row(i).head(i) = NAN;
    const std::vector<float> values = floats(rows);
    gauge.project(values);
    for (Index i = 0; i < kTags; ++i) {
      gauge.turn_to(i);
      const double expected = plain_distance(model, rows.row(i), indices_of(!rows.row(i).isNaN()));
      EXPECT_NEAR(gauge.score(0), expected, 1e-3 * expected + 1e-3) << i << " missing, whole: " << whole;
    }
  }
}

TEST(Completion, SaysHowFarTheTrueValuesLieFromItsOwn) {
  const Indices missing{2, 3, 9};
  for (const bool whole : {true, false}) {
    const Ellipsoid model = fitted(related_tags(500, 12), whole);
    const Completion completion(model, missing);
    const Column deviations = completion.deviations(model);
    // One tag that far off adds 1 to the distance while the other two are missing.
    for (Index i = 0; i < 3; ++i) {
      Table row = model.centre;
      row(missing[i]) += deviations[i] / model.unit[missing[i]];
      Mask present = Mask::Constant(12, true);
      present(missing) = false;
      present[missing[i]] = true;
      EXPECT_NEAR(plain_distance(model, row, indices_of(present)), 1, 1e-6) << i << ", whole: " << whole;
    }
  }
}

TEST(Blame, GoesToEachTagByTheFallInTheScoreWithoutIt) {
  constexpr Index kTags = 12;
  for (const bool whole : {true, false}) {
    const Ellipsoid model = fitted(related_tags(500, kTags), whole);
    Table row = related_tags(1, kTags, 2);
    row(5) += 3;
    row(9) = NAN;
    const std::vector<float> values = floats(row);
    const Blame blame(model, values, {9}, Completion(model, {9}));
    EXPECT_EQ(ranking(blame.contribution)[0], 5);
    EXPECT_NEAR(blame.error[5], 3, 0.7);
    for (Index j = 0; j < kTags; ++j) {
      Mask others = !row.isNaN();
      others[j] = false;
      const double fall =
          plain_distance(model, row, indices_of(!row.isNaN())) - plain_distance(model, row, indices_of(others));
      EXPECT_GE(blame.contribution[j], 0.999 * fall - 1e-6) << j;
      EXPECT_LE(blame.contribution[j], 1.101 * fall + 1e-6) << j << ": having moved adds a tenth at most";
    }
  }
}

}  // namespace
}  // namespace millwatch::test
