// The locator, the comparer and linkage, against the definitions written out plainly.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "pipeline/acoustic/kernels/locator.hpp"
#include "pipeline/acoustic/linkage.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace acoustic;
using demo::Vessel;

const Search kPlate{.low = {0, 0}, .high = {1, 0.8}};

std::vector<Arrival> arrivals_from(Point source, const std::vector<Point>& sensors, Surface surface = {}) {
  std::vector<Arrival> arrivals;
  arrivals.reserve(sensors.size());
  for (const Point& sensor : sensors) arrivals.push_back({sensor, 0, surface.distance(source, sensor)});
  return arrivals;
}

double plain_residual(const std::vector<Arrival>& arrivals, Point p) {
  double sum = 0;
  double squares = 0;
  for (const Arrival& a : arrivals) {
    const double lag = a.path - std::hypot(p.x - a.sensor.x, p.y - a.sensor.y);
    sum += lag / arrivals.size();
    squares += lag * lag / arrivals.size();
  }
  return std::sqrt(squares - sum * sum);
}

std::vector<int> plain_link(std::vector<double> d, int n, Linkage linkage, double cut) {
  std::vector<int> names(n);
  std::iota(names.begin(), names.end(), 0);
  while (true) {
    std::tuple<double, int, int> best{INFINITY, 0, 0};
    for (int a = 0; a < n; ++a) {
      for (int b = a + 1; b < n; ++b)
        best = names[a] == a && names[b] == b ? std::min(best, {d[a * n + b], a, b}) : best;
    }
    const auto [height, a, b] = best;
    if (height > cut) break;
    const double of_a = linkage == Linkage::kUpgma ? std::ranges::count(names, a) : 1;
    const double of_b = linkage == Linkage::kUpgma ? std::ranges::count(names, b) : 1;
    for (int c = 0; c < n; ++c)
      d[c * n + a] = d[a * n + c] = (of_a * d[a * n + c] + of_b * d[b * n + c]) / (of_a + of_b);
    std::ranges::replace(names, b, a);
  }
  std::map<int, int> numbers;
  for (int& name : names) name = numbers.try_emplace(name, numbers.size()).first->second;
  return names;
}

class PositionKernels : public DeviceTest {
 protected:
  Fix locate(const Search& search, const std::vector<Arrival>& arrivals) {
    return kernels().locator()->locate(search, arrivals, std::vector{0, static_cast<int>(arrivals.size())}).at(0);
  }
  double uniform(double most) { return std::uniform_real_distribution<double>(0, most)(random_); }
  std::vector<Point> scatter(int count, Point corner) {
    std::vector<Point> points(count);
    std::ranges::generate(points, [&] { return Point{uniform(corner.x), uniform(corner.y)}; });
    return points;
  }

  std::mt19937 random_{5};
};

TEST_P(PositionKernels, NoNodeOfTheGridFitsBetterThanThePosition) {
  for (int round = 0; round < 20; ++round) {
    std::vector<Arrival> arrivals = arrivals_from(scatter(1, kPlate.high)[0], scatter(4 + round % 5, kPlate.high));
    for (Arrival& arrival : arrivals) arrival.path += uniform(round % 2 == 0 ? 0.002 : 0.5);
    const Fix fix = locate(kPlate, arrivals);
    EXPECT_NEAR(fix.residual, plain_residual(arrivals, fix.position), 1e-9);
    for (int i = 0; i <= 200; ++i) {
      for (int j = 0; j <= 160; ++j) ASSERT_GE(plain_residual(arrivals, {0.005 * i, 0.005 * j}), fix.residual - 1e-9);
    }
  }
}

TEST_P(PositionKernels, ACylinderHasNoSeam) {
  const Search search{Vessel::kShell, {0, -0.1}, {Vessel::kShell.circumference, 1.7}, 0.02};
  std::vector<Point> sensors(Vessel::kChannels);
  for (int i = 0; i < Vessel::kChannels; ++i) sensors[i] = Vessel::sensor(i);
  std::vector<Point> sources = scatter(200, {search.high.x, 1.6});
  sources[0].x = 0.0001;
  sources[1].x = search.high.x - 0.0001;
  std::vector<Arrival> arrivals;
  std::vector<int> starts{0};
  for (const Point& source : sources) {
    for (Arrival a : arrivals_from(source, sensors, search.surface))
      arrivals.push_back({a.sensor, 0, std::round(a.path * 1000) / 1000});
    starts.push_back(static_cast<int>(arrivals.size()));
  }
  const std::vector<Fix> fixes = kernels().locator()->locate(search, arrivals, starts);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    EXPECT_LT(search.surface.distance(fixes[i].position, sources[i]), 0.002);
    EXPECT_TRUE(fixes[i].position.x >= 0 && fixes[i].position.x < search.high.x);
    EXPECT_FALSE(fixes[i].ambiguous || fixes[i].on_edge);
  }
}

TEST_P(PositionKernels, ALineIsSearchedAlongItself) {
  const Search line{.low = {1, 0}, .high = {31, 0}};
  const std::vector<Point> sensors{{1, 0}, {31, 0}};
  const Fix inside = locate(line, arrivals_from({12.3456, 0}, sensors));
  EXPECT_NEAR(inside.position.x, 12.3456, 1e-7);
  EXPECT_FALSE(inside.on_edge || inside.ambiguous);
  EXPECT_TRUE(locate(line, arrivals_from({35, 0}, sensors)).on_edge);
}

TEST_P(PositionKernels, AMirrorImageOrAValleyIsAmbiguous) {
  EXPECT_TRUE(locate(kPlate, arrivals_from({0.4, 0.55}, {{0.1, 0.4}, {0.3, 0.4}, {0.6, 0.4}, {0.9, 0.4}})).ambiguous);
  const std::vector<Point> huddle{{0.1, 0.1}, {0.2, 0.1}, {0.1, 0.2}, {0.2, 0.2}};
  EXPECT_TRUE(locate(kPlate, arrivals_from({0.8, 0.6}, huddle)).ambiguous);
  EXPECT_FALSE(locate(kPlate, arrivals_from({0.13, 0.16}, huddle)).ambiguous);
}

TEST_P(PositionKernels, NeighboursAndSeparationsGoRoundTheShell) {
  const auto comparer = kernels().comparer();
  for (const int count : {0, 1, 33, 1001}) {
    for (const Surface surface : {Surface{}, Surface{0.3}}) {
      const std::vector<Point> points = scatter(count, {0.3, 0.2});
      const std::vector<int> found = comparer->neighbours(points, surface, 0.02);
      const std::span<float> matrix = comparer->separations(points, surface);
      ASSERT_EQ(matrix.size(), count * count);
      for (int i = 0; i < count; ++i) {
        int near = -1;
        for (int j = 0; j < count; ++j) {
          const double dx = std::abs(points[i].x - points[j].x);
          const double distance =
              std::hypot(surface.circumference > 0 ? std::min(dx, 0.3 - dx) : dx, points[i].y - points[j].y);
          near += distance < 0.02 ? 1 : 0;
          ASSERT_TRUE(std::abs(matrix[i * count + j] - distance) < 1e-7 &&
                      matrix[i * count + j] == matrix[j * count + i]);
        }
        ASSERT_EQ(found[i], near);
      }
    }
  }
}

TEST_P(PositionKernels, SpectraOfAwkwardSizesAreAllCompared) {
  const auto comparer = kernels().comparer();
  for (const auto& [count, bins] : {std::pair(131, 1025), std::pair(1, 17), std::pair(33, 4097), std::pair(64, 32)}) {
    std::vector<float> values(static_cast<std::size_t>(count) * bins);
    std::ranges::generate(values, [&] { return uniform(1); });
    std::vector<const float*> spectra(count);
    for (int i = 0; i < count; ++i) spectra[i] = &values[i * bins];
    comparer->load(spectra, bins);
    const std::span<float> matrix = comparer->dissimilarities(0.5);
    for (int i = 0; i < count * count; ++i) {
      double sum = 0;
      for (int k = 0; k < bins; ++k) sum += std::abs(spectra[i / count][k] - spectra[i % count][k]) / 2;
      ASSERT_NEAR(matrix[i], sum, 1e-5 * sum);
      ASSERT_EQ(matrix[i], matrix[i % count * count + i / count]);
    }
  }
}

TEST_P(PositionKernels, GroupsThatAreApartAreLinkedAsIfTogether) {
  const auto comparer = kernels().comparer();
  for (const Surface surface : {Surface{}, Surface{0.5}, Surface{0.03}}) {
    std::vector<Point> points = scatter(150, {surface.circumference > 0 ? surface.circumference : 0.5, 0.25});
    for (Point& point : points) point.y -= 0.1;
    std::vector<double> matrix;
    for (const Point& a : points) {
      for (const Point& b : points) matrix.push_back(surface.distance(a, b));
    }
    EXPECT_EQ(link_points(*comparer, points, surface, 0.02), plain_link(matrix, 150, Linkage::kUpgma, 0.02));
  }
  EXPECT_THAT(link_points(*comparer, std::vector<Point>(300, {1, 1}), {}, 0.02), testing::Each(0));
}

TEST_P(PositionKernels, ACrackWithStragglersIsLinkedAsByTheDefinition) {
  const auto comparer = kernels().comparer();
  std::mt19937 random(3);
  std::set<int> clusters;
  for (int round = 0; round < 200; ++round) {
    // Across the seam, and from far tighter than the cut to wider.
    const Surface surface{round % 2 == 0 ? 0 : 0.5};
    std::normal_distribution<double> core(0, 2.5e-5 * (4 + round));
    std::vector<Point> points(30);
    for (int i = 0; Point & point : points) {
      const double reach = i++ < round % 3 ? 4 : 1;
      point = {surface.wrap(reach * core(random)), reach * core(random)};
    }
    std::vector<double> matrix;
    for (const Point& a : points) {
      for (const Point& b : points) matrix.push_back(surface.distance(a, b));
    }
    const std::vector<int> expected = plain_link(matrix, 30, Linkage::kUpgma, 0.02);
    ASSERT_EQ(link_points(*comparer, points, surface, 0.02), expected) << round;
    clusters.insert(std::ranges::max(expected) + 1);
  }
  EXPECT_THAT(clusters, testing::IsSupersetOf({1, 2, 3}));
}

ON_EACH_DEVICE(PositionKernels);

TEST(Linkage, GivesTheTreeOfAlwaysMergingTheClosestPair) {
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    // Few levels make many ties, and halving them is exact.
    const bool ties = round % 2 == 0;
    const Linkage linkage = ties || round % 4 == 1 ? Linkage::kWpgma : Linkage::kUpgma;
    const int n = 1 + round % (ties ? 19 : 47);
    std::vector<float> matrix(static_cast<std::size_t>(n) * n);
    for (int a = 0; a < n; ++a) {
      for (int b = 0; b < a; ++b)
        matrix[a * n + b] = matrix[b * n + a] = ties ? random() % 4 : random() % 1'000'000 * 3e-6F;
    }
    const double cut = 0.5 * (random() % 5);
    const std::vector<int> expected = plain_link({matrix.begin(), matrix.end()}, n, linkage, cut);
    ASSERT_EQ(link(matrix, n, linkage, cut).labels, expected) << round;
  }
}

}  // namespace
}  // namespace millwatch::test
