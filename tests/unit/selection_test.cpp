#include "pipeline/sensors/selection/selection.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <numeric>
#include <ranges>

#include "pipeline/sensors/selection/nsga.hpp"
#include "tests/support/plain_methods.hpp"
#include "tests/support/process_data.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace sensors;
using namespace sensors::selection;

Subset subset_of(const Indices& tags) {
  Subset subset;
  for (const Index tag : tags) subset.flip(static_cast<int>(tag));
  return subset;
}

double plain_error(const Evidence& evidence, const Indices& tags) {
  const PlainPca pca(evidence.training, tags);
  double missed = 0;
  for (const Table& fault : evidence.test.faults) missed += 1 - pca.alarm_share(fault);
  return pca.alarm_share(evidence.test.healthy) + missed / static_cast<double>(evidence.test.faults.size());
}

Evidence named(Table training, TestRows test) {
  std::vector<std::string> tags(training.cols());
  for (std::size_t j = 0; j < tags.size(); ++j) tags[j] = std::to_string(j);
  return {std::move(tags), std::move(training), std::move(test)};
}

Indices columns_of(const v1::Selection::Subset& subset) {
  Indices columns;
  for (const std::string& tag : subset.tags()) columns.push_back(std::stoi(tag));
  return columns;
}

/// Each fault is a step in one of these tags.
Evidence with_steps(Index tags, const Indices& guilty, double size) {
  TestRows test{related_tags(700, tags, 2), {}};
  for (const Index tag : guilty) {
    test.faults.push_back(related_tags(200 + 7 * tag, tags, 3 + tag));
    test.faults.back().col(tag) += size;
  }
  return named(related_tags(600, tags), test);
}

Evidence tennessee_eastman() {
  TestRows test{tep::run(0), {}};
  for (int fault = 1; fault <= tep::kFaults; ++fault)
    test.faults.emplace_back(tep::run(fault).bottomRows(tep::kFaultyRows));
  return named(tep::training(), test);
}

class Selection : public DeviceTest {
 protected:
  /// As the kernel has them.
  std::vector<double> errors_of(const Problem& problem, const std::vector<Subset>& subsets) {
    const auto scorer = kernels().subset_scorer();
    scorer->load(problem.trial());
    const std::vector<std::int64_t>& each = problem.trial().costs;
    const auto whole =
        static_cast<double>(std::transform_reduce(each.begin(), each.end(), std::int64_t{0}, std::plus{},
                                                  [](std::int64_t cost) { return std::max<std::int64_t>(cost, 0); }));
    std::vector<double> errors;
    for (const std::int64_t cost : scorer->score(subsets)) errors.push_back(1 + static_cast<double>(cost) / whole);
    return errors;
  }

  v1::Selection search(const Evidence& evidence, const std::vector<std::string>& settings = {}) {
    return select_tags(evidence, sensor_config(settings).settings, kernels(), [](double) { return true; })
        .value_or(v1::Selection());
  }
};
ON_EACH_DEVICE(Selection);

TEST(Fronts, AreThoseOfDominanceWithTheLeastCrowdedFirst) {
  std::mt19937 random(1);
  std::vector<Candidate> all(300);
  for (Candidate& each : all)
    each = {{{random()}}, static_cast<int>(random() % 12), static_cast<std::int64_t>(random() % 40)};
  std::vector<Candidate> best = all;
  rank(all, all.size());
  rank(best, 100);
  EXPECT_TRUE(std::ranges::equal(best, std::span(all).first(100), {}, &Candidate::subset, &Candidate::subset));
  for (const Candidate& each : all) {
    int deepest = -1;
    for (const Candidate& other : all) {
      const bool dominates =
          other.size <= each.size && other.cost <= each.cost && other.size + other.cost < each.size + each.cost;
      if (dominates) deepest = std::max(deepest, other.front);
    }
    EXPECT_EQ(each.front, deepest + 1);
  }
  EXPECT_TRUE(
      std::ranges::is_sorted(all, {}, [](const Candidate& each) { return std::pair(each.front, -each.crowding); }));

  std::vector<Candidate> front{{{{1}}, 1, 100}, {{{3}}, 2, 90}, {{{7}}, 3, 20}, {{{31}}, 5, 0}};
  rank(front, front.size());
  EXPECT_EQ(front[1].crowding, HUGE_VAL);
  EXPECT_DOUBLE_EQ(front[2].crowding, 3 / 4.0 + 90 / 100.0);
  EXPECT_DOUBLE_EQ(front[3].crowding, 2 / 4.0 + 80 / 100.0);
}

TEST_P(Selection, ScoresSubsetsOfEverySizeAsFloat64Does) {
  const Evidence evidence = with_steps(kMostSelectionTags, {0, 40, 64, 127}, 1.5);
  const Problem problem(evidence.training, evidence.test, 0.95);
  std::mt19937 random(1);
  std::vector<Subset> subsets;
  Indices tags = indices_of(Mask::Constant(kMostSelectionTags, true));
  for (int size = 1; size <= kMostSelectionTags; ++size) {
    std::ranges::shuffle(tags, random);
    subsets.push_back(subset_of({tags.begin(), tags.begin() + size}));
  }
  const std::vector<double> errors = errors_of(problem, subsets);
  int exact = 0;
  for (std::size_t i = 0; i < subsets.size(); ++i) {
    const double off = std::abs(errors[i] - problem.rates(subsets[i]).error());
    EXPECT_LT(off, 1.5 / 700) << i + 1 << " tags: more than one row at a limit";
    exact += off < 1e-9 ? 1 : 0;
  }
  EXPECT_GE(exact, kMostSelectionTags - 4);
}

TEST_P(Selection, ScoresMoreSubsetsThanOneBatchHolds) {
  const Evidence evidence = with_steps(12, {1, 5}, 1.5);
  const Problem problem(evidence.training, evidence.test, 0.95);
  std::vector<Subset> subsets(2500);
  for (std::size_t i = 0; i < subsets.size(); ++i) subsets[i].words[0] = i + 1;
  const std::vector<double> errors = errors_of(problem, subsets);
  for (std::size_t i = 0; i < subsets.size(); i += 49)
    EXPECT_NEAR(errors[i], problem.rates(subsets[i]).error(), 1e-9) << i;
  EXPECT_THAT(errors_of(problem, {}), testing::IsEmpty());
}

TEST_P(Selection, CopesWithTwinsCollinearTagsAndFewerRowsThanTags) {
  for (const Index rows : {600, 20}) {
    Evidence evidence = with_steps(30, {3, 7}, 8);
    evidence.training.conservativeResize(rows, Eigen::NoChange);
    for (Table* table :
         {&evidence.training, &evidence.test.healthy, &evidence.test.faults[0], &evidence.test.faults[1]}) {
      table->col(1) = table->col(0);
      table->col(2) = table->col(0) - 2 * table->col(4);
    }
    const Problem problem(evidence.training, evidence.test, 0.95);
    const std::vector subsets{subset_of({0, 1}), subset_of({0, 2, 4}), subset_of({0, 1, 2, 3, 4, 7}),
                              Subset{{(1U << 30) - 1}}};
    const std::vector<double> errors = errors_of(problem, subsets);
    for (std::size_t i = 0; i < subsets.size(); ++i)
      EXPECT_NEAR(errors[i], problem.rates(subsets[i]).error(), 1e-9) << i;
    EXPECT_LT(problem.rates(subsets[0]).false_alarms, 0.1);
    EXPECT_LT(search(evidence, {"select.generations=20"}).proposed().error(), 0.1);
  }
}

TEST_P(Selection, FindsTheWholeFrontOfASmallProblem) {
  const Evidence evidence = with_steps(10, {1, 4, 8}, 1.5);
  const Problem problem(evidence.training, evidence.test, 0.95);
  std::map<int, double> least;
  for (Subset subset{{1}}; subset.words[0] < 1024; ++subset.words[0]) {
    double& error = least.try_emplace(subset.size(), HUGE_VAL).first->second;
    error = std::min(error, problem.rates(subset).error());
  }
  const v1::Selection selection = search(evidence, {"select.population=40", "select.generations=40"});
  for (const auto& subset : selection.front()) EXPECT_NEAR(subset.error(), least.at(subset.tags_size()), 1e-12);
  EXPECT_NEAR(selection.front().rbegin()->error(), std::ranges::min(std::views::values(least)), 1e-12);
}

TEST_P(Selection, FollowsItsSeedAndShowsThatItOverfits) {
  const Evidence evidence = with_steps(40, {3, 11, 20, 33}, 8);
  const std::vector<std::string> brief{"select.population=60", "select.generations=30"};
  const v1::Selection selection = search(evidence, brief);
  EXPECT_THAT(selection.proposed().tags(), testing::IsSupersetOf({"3", "11", "20", "33"}));
  EXPECT_LT(selection.proposed().error(), 0.05);
  EXPECT_GT(selection.proposed().held_out_error(), 0.3);
  EXPECT_THAT(selection.notes(), testing::Contains(testing::HasSubstr("did worse than all of them")));
  EXPECT_EQ(search(evidence, brief).DebugString(), selection.DebugString());
  EXPECT_NE(search(evidence, {brief[0], "select.generations=2", "select.seed=2"}).proposed().DebugString(),
            search(evidence, {brief[0], "select.generations=2"}).proposed().DebugString());
}

TEST_P(Selection, CanBeCalledOff) {
  std::vector<double> shares;
  const auto watcher = [&](double share) { return shares.emplace_back(share) < 0.3; };
  EXPECT_FALSE(select_tags(with_steps(8, {1, 2}, 3), sensor_config({}).settings, kernels(), watcher));
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_LT(shares.back(), 0.31);
}

TEST_P(Selection, GivesTheReferenceSubsetsTheirErrors) {
  REQUIRE_DATA();
  const Evidence evidence = tennessee_eastman();
  const Problem problem(evidence.training, evidence.test, 0.95);
  for (const CsvRow& golden : read_csv(tep::folder() / "golden_subsets.csv")) {
    Indices tags;
    std::istringstream columns(golden.at("columns"));
    for (Index column = 0; columns >> column;) tags.push_back(column - 1);
    EXPECT_EQ(problem.rates(subset_of(tags)).components, std::stoi(golden.at("components")));
    EXPECT_NEAR(plain_error(evidence, tags), std::stod(golden.at("error")), 1e-6);
    EXPECT_NEAR(errors_of(problem, {subset_of(tags)})[0], std::stod(golden.at("error")), 1e-6);
  }
}

TEST_P(Selection, BeatsTheReferenceSearchOnTennesseeEastman) {
  REQUIRE_DATA();
  const Evidence evidence = tennessee_eastman();
  double least = 1;
  const v1::Selection selection = search(evidence);
  for (const auto& subset : selection.front()) {
    fmt::print("{} tags: {:.4f}, held out {:.4f}\n", subset.tags_size(), subset.error(), subset.held_out_error());
    EXPECT_NEAR(subset.error(), plain_error(evidence, columns_of(subset)), 1e-12);
    if (subset.tags_size() <= 13) least = subset.error();
  }
  EXPECT_LE(least, 0.267);
  EXPECT_NEAR(selection.all_tags().error(), 0.375, 5e-4);
}

}  // namespace
}  // namespace millwatch::test
