#include "pipeline/images/size_model.hpp"

#include <gmock/gmock.h>

#include <numbers>
#include <numeric>

#include "tests/support/pictures.hpp"

namespace millwatch::test {
namespace {

using namespace images;

/// Each particle by itself, as docs/particles.md has it.
double plain_percentile(std::vector<std::pair<double, double>> diameters_and_weights, double share) {
  std::ranges::sort(diameters_and_weights);
  double total = 0;
  for (const auto& [diameter, weight] : diameters_and_weights) total += weight;
  double before = 0;
  std::pair last(-1e300, diameters_and_weights[0].first);
  for (const auto& [diameter, weight] : diameters_and_weights) {
    const double place = (before + weight / 2) / total;
    if (share <= place) return diameter + (last.second - diameter) * (place - share) / (place - last.first);
    before += weight;
    last = {place, diameter};
  }
  return last.second;
}

TEST(SizeTally, GroupingByAreaLosesNothing) {
  std::mt19937 random(1);
  const Scale scale{1.5, "um"};
  for (int particles = 1; particles < 60; ++particles) {
    std::array<SizeTally, 2> halves;
    std::vector<std::pair<double, double>> by_number;
    std::vector<std::pair<double, double>> by_volume;
    for (int i = 0; i < particles; ++i) {
      const int area = 200 + 150 * static_cast<int>(random() % 8);
      const double weight = std::uniform_real_distribution(1.0, 3.0)(random);
      halves.at(i % 2).add(area, weight);
      by_number.emplace_back(scale.diameter(area), weight);
      by_volume.emplace_back(scale.diameter(area), weight * std::pow(scale.diameter(area), 3));
    }
    halves[0].add(halves[1]);
    for (const double share : {0.0, 0.1, 0.33, 0.5, 0.9, 1.0}) {
      EXPECT_NEAR(halves[0].percentile(share, SizeTally::By::kNumber, scale), plain_percentile(by_number, share), 1e-9);
      EXPECT_NEAR(halves[0].percentile(share, SizeTally::By::kVolume, scale), plain_percentile(by_volume, share), 1e-9);
    }
  }
}

TEST(SizeTally, DescribesMeansAndClasses) {
  SizeTally tally;
  tally.add(300, 3);
  tally.add(1200);
  const double d = Scale{}.diameter(300);
  const v1::Distribution sizes = tally.describe(7, {});
  EXPECT_DOUBLE_EQ(sizes.d1_0(), d * 5 / 4);
  EXPECT_DOUBLE_EQ(sizes.d3_2(), d * 11 / 7);
  EXPECT_DOUBLE_EQ(sizes.d4_3(), d * 19 / 11);
  EXPECT_DOUBLE_EQ(sizes.by_number().span(), d / sizes.by_number().d50());
  EXPECT_THAT(sizes.by_number().shares(), testing::ElementsAre(0.75, 0, 0, 0, 0, 0, 0, 0, 0.25));
  EXPECT_DOUBLE_EQ(sizes.by_volume().shares(8), 8.0 / 11);
  ASSERT_EQ(sizes.edges_size(), 10);
  EXPECT_TRUE(sizes.edges(0) <= d && d < sizes.edges(1));
  EXPECT_FALSE(SizeTally().describe(7, {}).has_by_number());
  EXPECT_DOUBLE_EQ(border_weight(9, 19, 100, 50), 5000.0 / (90 * 30));
}

/// Windows of one hop, with log-normal diameters.
struct Process {
  /// In a window, on average.
  double particles;
  /// How often each is seen, as in a slow flow.
  int sightings = 1;
  /// The spread of the median from window to window, as a share of it.
  double wander = 0;

  Pane window(int number, std::mt19937& random, double factor = 1) const {
    Pane pane{TimePoint{std::chrono::minutes{number + 1}}, {.frames = 60, .usable = 60}};
    const double median = 40 * factor * std::exp(wander * std::normal_distribution()(random));
    for (int left = 1 + std::poisson_distribution(particles / sightings)(random); left > 0; --left) {
      const double diameter = median * std::lognormal_distribution(0.0, 0.25)(random);
      for (int i = 0; i < sightings; ++i)
        pane.pool.sizes.add(static_cast<int>(std::numbers::pi / 4 * diameter * diameter));
    }
    return pane;
  }
};

const ImageConfig& config() {
  static const ImageConfig one_hop(camera_config({"window=1m", "hop=1m"}).settings);
  return one_hop;
}

SizeModel learn(const Process& process, std::mt19937& random) {
  SizeModel model;
  for (int i = 0; i < 12; ++i) model.learn(process.window(i, random), config());
  model.finish();
  return model;
}

/// Of 40 baselines x `windows` windows.
int alarms(const Process& baseline, const Process& later, int windows, double factor = 1) {
  int count = 0;
  for (int seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const SizeModel model = learn(baseline, random);
    for (int i = 0; i < windows; ++i) {
      const SizeTally sizes = later.window(i, random, factor).pool.sizes;
      count +=
          model.dissimilarity(sizes, config().size_tolerance) > model.limit(static_cast<double>(sizes.count())) ? 1 : 0;
    }
  }
  return count;
}

TEST(SizeModel, FewParticlesAreNoChange) {
  for (const double particles : {1, 5, 20, 100, 1000}) {
    EXPECT_EQ(alarms({particles}, {particles}, 100), 0) << particles;
    EXPECT_EQ(alarms({1000}, {particles}, 100), 0) << particles;
  }
}

TEST(SizeModel, AllowsForTheUnrestThatItsBaselineHad) {
  int all = 0;
  for (const Process& process : {Process{500, 10}, Process{500, 1, 0.04}}) {
    for (const auto& [times_as_many, windows] : {std::pair(1.0, 100), {0.1, 100}, {4.0, 25}}) {
      const int count =
          alarms(process, {process.particles * times_as_many, process.sightings, process.wander}, windows);
      EXPECT_LE(count, 1) << times_as_many;
      all += count;
    }
  }
  std::printf("%d of 18000 restless windows pass the limit\n", all);
}

TEST(SizeModel, NoticesTheChangeThatItsVerdictNames) {
  std::mt19937 random(1);
  EXPECT_THAT(learn({2000}, random).report(config()).verdict(),
              testing::ContainsRegex("diameters by [6-9]% is noticed"));
  EXPECT_EQ(alarms({2000}, {2000}, 1, 1.12), 40);
  EXPECT_EQ(alarms({2000}, {2000}, 1, 1 / 1.12), 40);
  EXPECT_EQ(alarms({100}, {100}, 1, 1.5), 40);
}

TEST(SizeModel, AGapInTheBaselineCostsNothing) {
  const auto verdict = [](int gap) {
    std::mt19937 random(1);
    SizeModel model;
    for (int i = 0; i < 12; ++i) model.learn(Process{500}.window(i == 0 ? 0 : i + gap, random), config());
    model.finish();
    return model.report(config()).verdict();
  };
  EXPECT_EQ(verdict(1000000), verdict(0));
}

TEST(SizeModel, ABaselineThatGrewSaysSoAndStillNoticesMore) {
  std::mt19937 random(1);
  SizeModel model;
  for (int i = 0; i < 12; ++i) model.learn(Process{1000}.window(i, random, 1 + 0.05 * i), config());
  model.finish();
  EXPECT_THAT(model.report(config()).warnings(), testing::ElementsAre(testing::HasSubstr("not steady")));
  EXPECT_GT(model.dissimilarity(Process{1000}.window(0, random, 2.2).pool.sizes, 0.02), model.limit(1000));
}

}  // namespace
}  // namespace millwatch::test
