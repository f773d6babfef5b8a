#include "pipeline/sensors/intake/grid.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/support/rig.hpp"

namespace millwatch::sensors {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsNan;

class GridTest : public testing::Test {
 protected:
  void add(Duration time, double value, int column = 0) {
    ++counts.received;
    grid.add(TimePoint{time}, std::array{column}, std::array{value});
  }
  void add_minutes(int first, int last) {
    for (int minute = first; minute < last; ++minute) add(minute * 1min, minute);
  }

  SensorConfig config{test::sensor_config({"lateness=3m"}).settings};
  RowCounts counts;
  std::map<std::int64_t, std::vector<double>> rows;
  Grid grid{config, counts, [this](std::int64_t slot, std::span<const double> values) {
              EXPECT_TRUE(rows.empty() || slot > rows.rbegin()->first);
              rows[slot].assign(values.begin(), values.end());
            }};
};

TEST_F(GridTest, PutsValuesInTheNearestRowWhereTheLatestGoodOneWins) {
  add(59s, 1);
  add(70s, 2);
  add(65s, 3);
  add(80s, NAN);
  add(-61s, 4, 1);
  grid.flush();
  EXPECT_THAT(rows[1], ElementsAre(2));
  EXPECT_THAT(rows[-1], ElementsAre(IsNan(), 4));
}

TEST_F(GridTest, WaitsOutTheLatenessAndNoLonger) {
  add_minutes(0, 21);
  EXPECT_EQ(rows.rbegin()->first, 16);
  add(17min, -1);
  add(16min, -1);
  grid.flush();
  EXPECT_THAT(rows[17], ElementsAre(-1));
  EXPECT_THAT(rows[16], ElementsAre(16));
  EXPECT_EQ(counts.dropped_for(Reason::kLate), 1);
}

TEST_F(GridTest, AWrongClockClosesNothing) {
  add_minutes(0, 20);
  add_minutes(1'000'000, 1'000'005);
  grid.flush();
  add_minutes(20, 40);
  grid.flush();
  EXPECT_EQ(rows.size(), 40);
  EXPECT_EQ(counts.dropped_for(Reason::kFuture), 5);
  EXPECT_EQ(counts.processed, 40);
}

TEST_F(GridTest, StrayTimesAtTheStartAreDropped) {
  add_minutes(-1'000'000, -999'998);
  add(1'000'000min, 0);
  add_minutes(0, 40);
  grid.flush();
  EXPECT_EQ(rows.begin()->first, 0);
  EXPECT_EQ(rows.size(), 40);
}

TEST_F(GridTest, ARealGapLosesNoRowAndIsFilledOnlyWhileValuesHold) {
  add_minutes(0, 20);
  add_minutes(50'000, 50'020);
  grid.flush();
  EXPECT_EQ(counts.processed, 40);
  EXPECT_EQ(rows.size(), 40 + config.stale_after);
}

TEST_F(GridTest, RowsShuffledWithinTheLatenessAndSentTwiceComeOutTheSame) {
  std::mt19937 random(3);
  for (int first = 0; first < 600; first += 4) {
    std::array<int, 8> minutes{0, 0, 1, 1, 2, 2, 3, 3};
    std::ranges::shuffle(minutes, random);
    for (const int minute : minutes) add((first + minute) * 1min, first + minute);
  }
  grid.flush();
  ASSERT_EQ(rows.size(), 600);
  for (const auto& [slot, values] : rows) EXPECT_THAT(values, ElementsAre(slot));
}

TEST_F(GridTest, CountsEveryRowWhateverItsTime) {
  std::mt19937 random(5);
  std::cauchy_distribution<double> error(0, 2);
  for (int minute = 0; minute < 20000; ++minute) {
    add(std::lround(minute + std::clamp(error(random), -1e6, 1e6)) * 1min, 1);
    if (random() % 500 == 0) grid.flush();
  }
  grid.flush();
  add((*grid.newest() + 1) * 1min, 1);  // shows up what still waits as strays
  EXPECT_EQ(counts.waiting(), 0);
  EXPECT_GT(counts.processed, 10000);
}

TEST_F(GridTest, AFeedSlowerThanTheGridIsNotKeptWaiting) {
  for (int minute = 0; minute < 1000; minute += 10) add(minute * 1min, 1);
  EXPECT_EQ(counts.waiting(), 0);
  add_minutes(1000, 1020);
  add(1030min, 1);
  EXPECT_EQ(counts.waiting(), 1) << "once it is fast, the same step is a jump";
}

}  // namespace
}  // namespace millwatch::sensors
