#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "pipeline/sensors/birch.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/plant_rows.hpp"

namespace millwatch::sensors {
namespace {

using test::conservation_error;
using test::four_states;
using test::kConserved;
using test::Order;
using test::plant_rows;
using test::spread;
using test::summarise;

struct PeerResult {
  int tags;
  int rows;
  int budget;
  double spread;
  double spread_in_turn;
};

/// scikit-learn's Birch on the very same rows, from tests/bench/birch_peer.py.
constexpr PeerResult kPeer[] = {
    {32, 100000, 1024, 0.6450, 0.6469},
    {32, 100000, 15000, 0.4694, 0.4697},
    {256, 50000, 1024, 0.6721, 0.6726},
    {2048, 15000, 1024, 0.6452, 0.6462},
};

/// Gives each node to the state of the nearest example row. True if every state's nodes then have the count, mean and
/// variance of that state's rows, which a single misplaced row would spoil.
bool states_are_recovered(const MicroClusters& nodes, std::span<const float> rows, std::span<const int> states) {
  const int tags = static_cast<int>(rows.size() / states.size());
  std::vector<std::vector<float>> rows_of(std::ranges::max(states) + 1);
  for (std::size_t row = 0; row < states.size(); ++row) {
    std::ranges::copy(rows.subspan(row * tags, tags), std::back_inserter(rows_of[states[row]]));
  }
  std::erase_if(rows_of, [](const auto& state) { return state.empty(); });

  std::vector<MicroClusters> nodes_of(rows_of.size());
  for (std::size_t node = 0; node < nodes.count.size(); ++node) {
    const auto mean = std::span(nodes.mean).subspan(node * tags, tags);
    const auto distance = [&](const std::vector<float>& state) {
      return std::inner_product(mean.begin(), mean.end(), state.begin(), 0.0, std::plus(),
                                [](double a, double b) { return (a - b) * (a - b); });
    };
    auto& own = nodes_of[std::ranges::min_element(rows_of, {}, distance) - rows_of.begin()];
    own.count.push_back(nodes.count[node]);
    std::ranges::copy(mean, std::back_inserter(own.mean));
    std::ranges::copy(std::span(nodes.squares).subspan(node * tags, tags), std::back_inserter(own.squares));
  }
  return std::ranges::equal(nodes_of, rows_of, [&](const auto& own_nodes, const auto& own_rows) {
    return conservation_error(own_nodes, own_rows, tags) <= kConserved;
  });
}

enum class Rare { kScattered, kFirst, kLast, kInABlock };

/// Four states, and a fifth with 1% of the rows.
std::vector<int> with_rare_state(int rows, Rare where, std::uint64_t seed) {
  auto states = four_states(rows, seed % 2 == 0 ? Order::kMixed : Order::kInTurn, seed);
  const int rare = std::max(1, rows / 100);
  const int step = where == Rare::kScattered ? rows / rare : 1;
  const int first = where == Rare::kLast ? rows - rare : where == Rare::kInABlock ? rows / 2 : step / 2;
  for (int i = 0; i < rare; ++i) states[first + i * step] = 4;
  return states;
}

class BirchQualityTest : public test::DeviceTest {
 protected:
  void expect_tight(const PeerResult& peer, Order order, double limit) {
    SCOPED_TRACE(testing::Message() << peer.tags << " tags, budget " << peer.budget);
    const auto rows = plant_rows(four_states(peer.rows, order), peer.tags);
    const auto nodes = summarise(kernels(), {peer.tags, peer.budget}, rows);
    EXPECT_LE(spread(nodes), limit);
    EXPECT_GE(nodes.count.size(), 0.8 * peer.budget);
    EXPECT_LE(std::ssize(nodes.count), peer.budget);
    EXPECT_LE(conservation_error(nodes, rows, peer.tags), kConserved);
  }

  /// `change` is given each value, its row and its tag, and multiplies the spread by `unit`.
  void expect_as_tight_after(const std::function<float(float, int, int)>& change, double unit = 1) {
    for (const int tags : {32, 100}) {
      auto rows = plant_rows(four_states(20000), tags);
      const double before = spread(summarise(kernels(), {tags, 1024}, rows));
      for (int i = 0; i < std::ssize(rows); ++i) rows[i] = change(rows[i], i / tags, i % tags);
      const auto nodes = summarise(kernels(), {tags, 1024}, rows);
      EXPECT_NEAR(spread(nodes) / unit, before, 0.02 * before) << tags << " tags";
      EXPECT_LE(conservation_error(nodes, rows, tags), kConserved) << tags << " tags";
    }
  }
};

TEST_P(BirchQualityTest, IsAsTightAsScikitLearn) {
  for (const auto& peer : kPeer) expect_tight(peer, Order::kMixed, 1.02 * peer.spread);
}

TEST_P(BirchQualityTest, IsNearlyAsTightWhenStatesComeInTurn) {
  for (const auto& peer : kPeer) expect_tight(peer, Order::kInTurn, 1.10 * peer.spread_in_turn);
}

TEST_P(BirchQualityTest, RecoversGaussianStatesWithoutGiantNodes) {
  const auto states = four_states(15000);
  const auto rows = plant_rows(states, 2048, 0, /*factor_share=*/0);
  EXPECT_TRUE(states_are_recovered(summarise(kernels(), {2048, 64}, rows), rows, states));

  auto nodes = summarise(kernels(), {2048, 1024}, rows);
  EXPECT_TRUE(states_are_recovered(nodes, rows, states));
  std::ranges::sort(nodes.count, std::greater());
  EXPECT_LE(std::reduce(nodes.count.begin(), nodes.count.begin() + 4), 0.05 * states.size());
}

TEST_P(BirchQualityTest, KeepsARareStateOutOfOtherNodes) {
  constexpr int kMostValuesPerPane = 4'000'000;
  std::uint64_t seed = 0;
  for (const int tags : {32, 256, 2048}) {
    for (const int count : {10, 100, 360, 1500, 10000, 100000}) {
      if (count * tags > kMostValuesPerPane) continue;
      for (const Rare where : {Rare::kScattered, Rare::kFirst, Rare::kLast, Rare::kInABlock}) {
        for (int repeat = 0; repeat < 4; ++repeat, ++seed) {
          const auto states = with_rare_state(count, where, seed);
          const auto rows = plant_rows(states, tags, seed);
          EXPECT_TRUE(states_are_recovered(summarise(kernels(), {tags, 64, count}, rows), rows, states))
              << tags << " tags, " << count << " rows, seed " << seed;
        }
      }
    }
  }
}

TEST_P(BirchQualityTest, IgnoresAMillionAddedToATag) {
  expect_as_tight_after([](float value, int, int tag) { return tag == 3 ? value + 1e6F : value; });
}

TEST_P(BirchQualityTest, IgnoresTheUnit) {
  for (const float unit : {1e-9F, 1e7F}) {
    expect_as_tight_after([&](float value, int, int) { return value * unit; }, unit);
  }
}

TEST_P(BirchQualityTest, IgnoresAFewWildSpikes) {
  expect_as_tight_after([](float value, int row, int tag) { return row % 5000 == 34 && tag == 3 ? 1e9F : value; });
}

ON_EACH_DEVICE(BirchQualityTest);

}  // namespace
}  // namespace millwatch::sensors
