#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <numeric>
#include <random>

#include "daemon/demo/campus.hpp"
#include "pipeline/core/algebra.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/meters.hpp"

namespace millwatch::test {
namespace {

using namespace meters;

Loads campus_loads(int count, int hours, double missing) {
  const demo::Campus campus({.buildings = count, .faults = false});
  std::mt19937 random(3);
  Loads loads(count, std::vector<float>(hours));
  for (int row = 0; row < count; ++row) {
    for (int hour = 0; hour < hours; ++hour)
      loads[row][hour] = row % 3 > 0 && std::bernoulli_distribution(missing)(random) ? NAN : campus.reading(row, hour);
  }
  return loads;
}

/// With the kinds of row that are easily got wrong.
Loads awkward_loads(int hours) {
  Loads loads = campus_loads(33, hours, 0.05);
  std::mt19937 random(4);
  std::ranges::fill(loads[1], NAN);
  std::ranges::fill(loads[2], 0);
  std::ranges::fill(loads[3], 7.3F);
  for (float& kwh : loads[4]) kwh -= 60;
  for (float& kwh : loads[5]) kwh = static_cast<float>(random() % 3) / 10;
  for (float& kwh : loads[6]) kwh = static_cast<float>(random() % 41) * 0.0005F;
  for (float& kwh : loads[7]) kwh *= 1e6F;
  for (float& kwh : loads[8]) kwh = std::uniform_real_distribution<float>(-1e-3F, 1e-3F)(random);
  return loads;
}

std::vector<double> weather(int hours) {
  std::vector<double> outdoor(hours);
  for (int hour = 0; hour < hours; ++hour)
    outdoor[hour] = hour % 97 == 5 ? NAN : 1.6 * demo::Campus::temperature(hour, 1) - 7;
  return outdoor;
}

/// The coefficients, and then the sum of squared errors.
std::vector<double> regress(const std::vector<std::vector<double>>& rows, const std::vector<double>& targets) {
  Matrix x(rows.size(), rows[0].size());
  for (Index i = 0; i < x.size(); ++i) x.data()[i] = rows[i / x.cols()][i % x.cols()];
  const Matrix y = Eigen::Map<const Matrix>(targets.data(), x.rows(), 1);
  Matrix normal = transposed_product(x, x);
  normal.diagonal().array() += 1e-12;
  const Matrix fit = solve(normal, transposed_product(x, y));
  std::vector<double> result(fit.data(), fit.data() + fit.size());
  result.push_back((product(x, fit) - y).squaredNorm());
  return result;
}

class MeterKernels : public DeviceTest {
 protected:
  /// On the CPU, once for each vector unit that it has.
  void on_each_unit(const std::function<void()>& check) {
    if (GetParam() == "gpu") return check();
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      check();
    }
    hwy::SetSupportedTargetsForTest(0);
  }

  void expect_true_peers(const Loads& loads, int least_shared, int every = 1) {
    const auto window = window_of(kernels(), loads);
    const std::span<const Peers> found = window->peers(least_shared);
    ASSERT_EQ(found.size(), loads.size());
    for (int row = 0; row < std::ssize(loads); row += every) {
      std::vector<double> cosines;
      for (const auto& other : loads) cosines.push_back(plain_cosine(loads[row], other, least_shared));
      ASSERT_EQ(peer_fault(found[row], cosines, row), "");
      const std::span<const float> direct = window->cosines(row, least_shared);
      EXPECT_EQ(direct[row], kNoCosine);
      for (const Peer& peer : found[row].peers) EXPECT_EQ(peer.cosine, peer.row < 0 ? kNoCosine : direct[peer.row]);
    }
  }
};

TEST_P(MeterKernels, HistogramsCountExactly) {
  on_each_unit([&] {
    for (const int hours : {1, 65, kWindowHours}) {
      const Loads loads = awkward_loads(hours);
      const auto window = window_of(kernels(), loads);
      EXPECT_TRUE(window->histograms({5, 0}).empty());
      for (int row = 1; const Histogram& found : window->histograms({1, 32})) {
        std::vector<double> valid;
        std::ranges::copy_if(loads[row], std::back_inserter(valid), [](float kwh) { return !std::isnan(kwh); });
        EXPECT_THAT(found.counts, testing::ElementsAreArray(plain_histogram(loads[row]))) << row;
        EXPECT_EQ(found.min, valid.empty() ? 0 : std::ranges::min(valid));
        EXPECT_EQ(found.max, valid.empty() ? 0 : std::ranges::max(valid));
        EXPECT_NEAR(found.total, std::accumulate(valid.begin(), valid.end(), 0.0), 1e-9 * std::abs(found.total));
        ++row;
      }
    }
  });
}

TEST_P(MeterKernels, WritesGoRoundTheRingAndOutlastGrowth) {
  const auto window = kernels().meter_window(5);
  EXPECT_TRUE(window->peers(1).empty());
  window->grow(3);
  window->write(std::array{2, 0}, 3, std::array<float, 6>{1, 2, 4, 8, 16, 32});
  window->grow(500);
  window->write(std::array{2, 499}, 0, std::array<float, 2>{NAN, 64});
  const std::span<const Histogram> found = window->histograms({0, 500});
  EXPECT_THAT((std::array{found[0].total, found[1].total, found[2].total, found[498].total, found[499].total}),
              testing::ElementsAre(56, 0, 3, 0, 64));
}

TEST_P(MeterKernels, ParxFollowsTheClockChangesAndTheRing) {
  const Loads loads = awkward_loads(kWindowHours);
  const std::vector<double> outdoor = weather(kWindowHours);
  for (const int oldest : {0, 2, 4001, kWindowHours - 1}) {
    std::vector<int> hours_of_day(kWindowHours);
    const auto slot = [&](int age) { return (oldest + age) % kWindowHours; };
    for (int age = 0; age < kWindowHours; ++age)
      hours_of_day[slot(age)] = (slot(age) + 17 + (age > 2000 && age < 7000 ? 1 : 0)) % 24;
    for (const int columns : {kLags, kWeatherColumns}) {
      const ParxPlan plan(oldest, hours_of_day, columns == kLags ? std::span<const double>() : outdoor);
      on_each_unit([&] {
        const auto window = window_of(kernels(), loads);
        const std::span<const ParxFit> fits = window->parx({0, 33}, plan);
        EXPECT_EQ(fits[24].rows, 0);
        EXPECT_EQ(fits[2 * 24].kept, columns == kLags ? 0 : 3);
        EXPECT_THAT(fits[3 * 24 + 20].coefficients,
                    testing::ElementsAre(1, 0, 0, 0, testing::FloatNear(0, 1e-6), testing::FloatNear(0, 1e-6)));
        for (const int cell : {17, 18, 19, 20, 4 * 24, 5 * 24 + 9, 32 * 24 + 23}) {
          const std::vector<float>& y = loads[cell / 24];
          std::vector<std::vector<double>> rows;
          std::vector<double> targets;
          for (int age = 3; age < kWindowHours; ++age) {
            const double t = outdoor[slot(age)];
            std::vector<double> row{y[slot(age - 1)],      y[slot(age - 2)],     y[slot(age - 3)], 1,
                                    std::max(15 - t, 0.0), std::max(t - 20, 0.0)};
            row.resize(columns);
            if (hours_of_day[slot(age)] != cell % 24 ||
                std::isnan(std::accumulate(row.begin(), row.end(), 1.0 * y[slot(age)])))
              continue;
            rows.push_back(row);
            targets.push_back(y[slot(age)]);
          }
          const std::vector<double> truth = regress(rows, targets);
          ASSERT_EQ(fits[cell].rows, rows.size());
          for (int j = 0; j < columns; ++j)
            EXPECT_NEAR(fits[cell].coefficients[j], truth[j], 1e-4 * (1 + std::abs(truth[j])));
          EXPECT_NEAR(fits[cell].rmse / std::sqrt(truth.back() / fits[cell].rows), 1, 1e-5);
        }
      });
    }
  }
}

TEST_P(MeterKernels, ParxNeedsFourteenRows) {
  const int hours = 14 * 24;
  std::vector<int> hours_of_day(hours);
  for (int hour = 0; hour < hours; ++hour) hours_of_day[hour] = hour % 24;
  const auto window = window_of(kernels(), campus_loads(1, hours, 0));
  const std::span<const ParxFit> fits = window->parx({0, 1}, ParxPlan(0, hours_of_day, {}));
  EXPECT_EQ(fits[2].rows, 0);
  EXPECT_EQ(fits[3].rows, 14);
  EXPECT_EQ(window->parx({0, 1}, ParxPlan(0, hours_of_day, std::vector<double>(hours, NAN)))[3].rows, 0);
}

TEST_P(MeterKernels, PercentilesAreThoseOfASort) {
  const Loads loads = awkward_loads(kWindowHours);
  for (const std::vector<double>& outdoor : {weather(kWindowHours), std::vector<double>(kWindowHours, 8)}) {
    on_each_unit([&] {
      const auto window = window_of(kernels(), loads);
      for (int row = 0; const Thermal& found : window->thermal({0, 12}, ThermalPlan(outdoor))) {
        for (int bin = 0; bin < kTemperatureBins; ++bin) {
          std::vector<double> readings;
          for (int hour = 0; hour < kWindowHours; ++hour) {
            const bool inside = outdoor[hour] >= -10 + 1.125 * bin && outdoor[hour] < -10 + 1.125 * (bin + 1);
            if (inside && !std::isnan(loads[row][hour])) readings.push_back(loads[row][hour]);
          }
          ASSERT_EQ(found.hours[bin], readings.size() < 20 ? 0 : readings.size());
          if (found.hours[bin] == 0) continue;
          EXPECT_FLOAT_EQ(found.percentiles[0][bin], plain_percentile(readings, 0.1)) << row;
          EXPECT_FLOAT_EQ(found.percentiles[1][bin], plain_percentile(readings, 0.9)) << row;
        }
        ++row;
      }
    });
  }
}

TEST_P(MeterKernels, CurvesFindTheirKnotsAndCoefficients) {
  const auto lines = [](double x) {
    return 50 - 2 * std::min(x - centre_of(12), 0.0) +
           0.25 * (std::clamp(x, centre_of(12), centre_of(36)) - centre_of(12)) + 3 * std::max(x - centre_of(36), 0.0);
  };
  const auto cubic = [](double x) { return 40 - x + 0.02 * x * x + 0.001 * x * x * x; };
  std::vector<double> outdoor;
  Loads loads(6);
  for (int hour = 0; hour < 20 * kTemperatureBins; ++hour) {
    const int bin = hour % kTemperatureBins;
    const double x = outdoor.emplace_back(centre_of(bin));
    for (int row = 0; const double kwh : {bin == 20 ? NAN : lines(x), cubic(x), 5.0, bin < 10 ? cubic(x) : NAN,
                                          bin < 9 ? cubic(x) : NAN, bin < 3 ? cubic(x) : NAN})
      loads[row++].push_back(static_cast<float>(kwh));
  }
  const auto window = window_of(kernels(), loads);
  const std::span<const Thermal> found = window->thermal({0, 6}, ThermalPlan(outdoor));
  const auto near = [](const std::vector<double>& values) {
    return testing::Pointwise(testing::DoubleNear(1e-4), values);
  };
  const auto figures = [](const ThreeLines& l) {
    return std::vector<double>{l.knot1, l.knot2, l.value_at_knot1, l.slope_cold, l.slope_mid, l.slope_hot, l.sse};
  };
  EXPECT_THAT(figures(found[0].lines[1]), near({centre_of(12), centre_of(36), 50, -2, 0.25, 3, 0}));
  EXPECT_THAT(found[1].cubics[0].coefficients, near({40, -1, 0.02, 0.001}));
  EXPECT_NEAR(found[1].cubics[0].slope_hot, -1 + 0.04 * centre_of(39) + 0.003 * std::pow(centre_of(39), 2), 1e-4);
  // A tie goes to the lowest knots, and ten bins leave only those.
  EXPECT_THAT(figures(found[2].lines[0]), near({centre_of(3), centre_of(6), 5, 0, 0, 0, 0}));
  EXPECT_EQ(found[3].lines[0].knot2, centre_of(6));
  EXPECT_EQ(found[4].lines[0].value_at_knot1, 0);
  EXPECT_NEAR(found[4].cubics[0].coefficients[0], 40, 1e-2);
  EXPECT_EQ(found[5].cubics[0].coefficients[0], 0);
}

TEST_P(MeterKernels, PeersOfAwkwardRows) {
  on_each_unit([&] {
    for (const int hours : {3, 200, kWindowHours}) expect_true_peers(awkward_loads(hours), (hours + 1) / 2);
    expect_true_peers(campus_loads(1, 100, 0), 50);
    expect_true_peers(campus_loads(5, 100, 0), 50);
  });
}

TEST_P(MeterKernels, PeersAcrossTiles) {
  for (const double missing : {0.0, 0.02}) expect_true_peers(campus_loads(4400, 330, missing), 165, 41);
}

TEST_P(MeterKernels, PeersMustShareHalfOfTheWindow) {
  Loads loads = campus_loads(300, 1000, 0);
  for (int row = 0; row < 300; ++row) {
    const int gap = 200 + row;
    std::fill_n(row % 2 == 0 ? loads[row].begin() : loads[row].end() - gap, gap, NAN);
  }
  expect_true_peers(loads, 500);
}

/// Street lights: a few values, thousands of times each, and hundreds of near neighbours.
TEST_P(MeterKernels, PeersInACrowdOfTwoLevelLoads) {
  std::mt19937 random(5);
  std::uniform_real_distribution<float> level(1, 2);
  Loads loads(600, std::vector<float>(kWindowHours));
  for (int row = 0; row < 600; ++row) {
    const float on = level(random);
    const float off = on * (0.3F + 0.1F * level(random));
    for (int hour = 0; hour < kWindowHours; ++hour)
      loads[row][hour] = row % 2 == 0 && random() % 100 == 0                ? NAN
                         : hour % 24 < 9 + (hour / 24 == row % 365 ? 6 : 0) ? on
                                                                            : off;
  }
  expect_true_peers(loads, kWindowHours / 2, 13);
}

TEST_P(MeterKernels, ASpikeInAnothersGapHidesNoPeer) {
  Loads loads = campus_loads(120, 2000, 0);
  for (int row = 0; row < 120; ++row)
    loads[row][77] = row % 2 == 0 ? NAN : std::pow(10.0F, static_cast<float>(row % 11));
  expect_true_peers(loads, 1000);
}

TEST_P(MeterKernels, EqualPeersGoByRow) {
  const Loads loads(50, campus_loads(1, 500, 0)[0]);
  const auto window = window_of(kernels(), loads);
  const Peers found = window->peers(250)[3];
  std::vector<int> rows;
  for (const Peer& peer : found.peers) rows.push_back(peer.row);
  EXPECT_THAT(rows, testing::ElementsAre(0, 1, 2, 4, 5, 6, 7, 8, 9, 10));
}

ON_EACH_DEVICE(MeterKernels);

}  // namespace
}  // namespace millwatch::test
