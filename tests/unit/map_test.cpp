#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "pipeline/sensors/map/map_training.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/plain_methods.hpp"
#include "tests/support/process_data.hpp"

namespace millwatch::test {
namespace {

using namespace sensors;
using namespace sensors::map;

std::span<const float> all_of(const Samples& rows) { return {rows.data(), static_cast<std::size_t>(rows.size())}; }
Table units_of(const SomGrid& grid) { return planes_of(grid).cast<double>().transpose(); }

/// As docs/map.md has them.
std::vector<double> falling(double first, double last, int epochs) {
  std::vector<double> values(epochs);
  for (int e = 0; e < epochs; ++e) values[e] = first * std::pow(last / first, e / (epochs - 1.0));
  return values;
}

class Map : public DeviceTest {
 protected:
  const std::vector<std::string> with_map{"stages=map", "map.size=10"};
};
ON_EACH_DEVICE(Map);

TEST_P(Map, PlacesRowsByManhattanDistanceWithTiesToTheLowestUnit) {
  const auto som = kernels().som();
  som->load({2, 2, {0, 3, 2, 0, 0, 0, 2, 0}});
  const std::vector<float> rows{0.1F, 0, 3, 0.25F, 2.5F, 1, NAN, 1.5F};
  const std::span<const Placing> placed = som->place(rows);
  EXPECT_THAT(placed[0], testing::FieldsAre(0, 3, 0.1F));
  EXPECT_THAT(placed[1], testing::FieldsAre(1, 2, 0.25F));
  EXPECT_THAT(placed[2], testing::FieldsAre(1, 2, 1.5F));
  EXPECT_THAT(placed[3], testing::FieldsAre(2, 0, 0.5F));
}

TEST_P(Map, TrainsAsTheDefinitionsSay) {
  const Samples rows = related_tags(300, 4).cast<float>();
  const SomGrid first = first_grid(rows, 7);
  const auto som = kernels().som();
  for (const bool online : {false, true}) {
    SomGrid grid = first;
    som->load(grid);
    const std::vector<SomEpoch> epochs = schedule({7, 4, online});
    grid.weights = online ? som->train_online(all_of(rows), epochs) : som->train_batch(all_of(rows), epochs);
    const Table plain = plain_map(rows.cast<double>(), units_of(first), falling(3.5, 0.9, 4),
                                  online ? falling(0.5, 0.01, 4) : std::vector<double>());
    EXPECT_LT((units_of(grid) - plain).abs().maxCoeff(), 1e-4) << "online: " << online;
  }
}

TEST_P(Map, IsTheVerySameAsOnTheCpuAtEveryShape) {
  const auto cpu = cpu_som();
  const auto som = kernels().som();
  for (const auto& [side, tags, count] :
       {std::tuple(2, 1, 1), {3, 2, 50}, {11, 33, 131}, {40, 3, 700}, {64, 5, 90}, {9, 600, 41}}) {
    const Samples rows = related_tags(count, tags).cast<float>();
    for (const bool online : {false, true}) {
      const SomGrid grid = train_map(*som, rows, {side, 3, online});
      EXPECT_TRUE(grid.weights == train_map(*cpu, rows, {side, 3, online}).weights) << side << ", online: " << online;
      const MapQuality quality(*som, grid, rows);
      EXPECT_EQ(quality.hits, MapQuality(*cpu, grid, rows).hits);
      EXPECT_EQ(quality.topographic_error, MapQuality(*cpu, grid, rows).topographic_error);
      EXPECT_NEAR(quality.quantisation_error, plain_quantisation_error(rows.cast<double>(), units_of(grid)),
                  1e-5 * tags);
    }
  }
}

TEST_P(Map, BatchTrainingOwesNothingToTheOrderOfTheRows) {
  const Samples rows = related_tags(2000, 3).cast<float>();
  const Samples reversed = rows.colwise().reverse();
  const auto som = kernels().som();
  const auto trained = [&](const Samples& these) {
    som->load(first_grid(rows, 12));
    return som->train_batch(all_of(these), schedule({12, 10}));
  };
  EXPECT_EQ(trained(reversed), trained(rows));
}

TEST_P(Map, FitsTheBankTableAsWellAsPlainFloat64) {
  REQUIRE_DATA();
  const DenseMessage bank = read_rows(data_dir() / "process/bank/bank.csv");
  const auto& names = bank.header.dense().tags();
  Indices columns;
  for (const char* name : {"age", "balance", "duration"})
    columns.push_back(std::ranges::find(names, name) - names.begin());
  Table rows = table_of(bank)(Eigen::all, columns);
  rows.rowwise() -= rows.colwise().mean().eval();
  rows.rowwise() /= rows.square().colwise().mean().sqrt().eval();
  const auto som = kernels().som();
  for (const auto& [side, online] : {std::pair(10, false), {20, false}, {10, true}}) {
    const SomGrid grid = train_map(*som, rows.cast<float>(), {side, 30, online});
    const MapQuality quality(*som, grid, rows.cast<float>());
    const Table plain = plain_map(rows, rows.topRows(side * side), falling(side / 2.0, 0.9, 30),
                                  online ? falling(0.5, 0.01, 30) : std::vector<double>());
    const double expected = plain_quantisation_error(rows, plain);
    fmt::print("side {}, online {}: {:.4f} against {:.4f}; topographic error {:.3f}\n", side, online,
               quality.quantisation_error, expected, quality.topographic_error);
    EXPECT_NEAR(quality.quantisation_error, expected, 0.05 * expected);
  }
}

TEST(UMatrix, IsTheMeanDistanceToTheUnitsBeside) {
  EXPECT_THAT(u_matrix({3, 2, {0, 1, 4, 0, 1, 10}}),
              testing::Pointwise(testing::FloatEq(), {0.5, 4 / 3.0, 4.5, 0.5, 10 / 3.0, 7.5}));
}

TEST_P(Map, PublishesItsPlanesAndThePlantsPath) {
  Rig rig(kernels(), with_map);
  const History history({.fault = demo::Fault::kNewState}, 21);
  rig.feed(history.rows);
  const v1::OperatingMap& map = rig.baseline().map();
  EXPECT_EQ(map.u_matrix_size(), 100);
  EXPECT_EQ(std::set(map.states().begin(), map.states().end()).size(), 3);
  EXPECT_LT(map.topographic_error(), 0.2);
  ASSERT_EQ(map.planes_size(), 40);
  const auto& names = history.plant.names();
  const double value = history.rows.values[std::ranges::find(names, map.planes(0).tag()) - names.begin()];
  EXPECT_THAT(map.planes(0).values(), testing::Contains(testing::FloatNear(value, 0.5 * map.planes(0).scale())));

  std::set<std::uint32_t> visited;
  TimePoint last;
  for (const v1::Event& event : rig.events()) {
    for (const v1::MapPath::Step& step : event.path().steps()) {
      EXPECT_GT(time_of(step.time()), std::exchange(last, time_of(step.time())));
      EXPECT_LT(last, time_of(event.time()));
      visited.insert(map.states().at(static_cast<int>(step.y() * map.width() + step.x())));
    }
  }
  EXPECT_EQ(visited.size(), 3);
  const std::vector<double> errors = trend(rig.events(), "quantisation_error");
  EXPECT_LT(errors.front(), 1.5 * map.quantisation_error());
  EXPECT_GT(errors.back(), 2 * map.quantisation_error()) << "in the new state";
  EXPECT_THAT(alarms_in(rig.events()), testing::IsEmpty());
}

TEST_P(Map, PlacesRowsWithoutARezeroedTag) {
  History history({.tags = 12}, 18);
  history.alter("TT-201", [](double day, double value) { return day > 15 ? value + 500 : value; });
  Rig rig(kernels(), with_map);
  rig.push(days(history, 0, 16));
  const double usual = rig.baseline().map().quantisation_error();
  EXPECT_GT(trend(rig.events(), "quantisation_error").back(), 3 * usual);
  rig.operate(command(v1::Action::REZERO, "TT-201"));
  rig.push(days(history, 16, 18));
  EXPECT_LT(trend(rig.events(), "quantisation_error").back(), 1.5 * usual);
}

TEST_P(Map, ContinuesFromASavedStateAsIfUnbroken) {
  const History history({.tags = 12}, 17);
  Rig rig(kernels(), with_map);
  rig.feed(history.rows);
  EXPECT_EQ(as_json(run_with_restarts(kernels(), history.rows, {9000, 21001, 21002, 23000}, with_map)),
            as_json(rig.events()));
}

TEST_P(Map, CopesWithOneTagTwinsAndFewerRowsThanTags) {
  for (const Index tags : {1, 2, 300}) {
    Table rows = related_tags(200, tags);
    rows.col(tags - 1) = rows.col(0);
    Rig rig(kernels(), {"stages=map", "window=20m", "baseline=100m"});
    rig.feed(rows_of(rows));
    const std::vector<double> errors = trend(rig.events(), "quantisation_error");
    ASSERT_FALSE(errors.empty()) << tags;
    EXPECT_THAT(errors, testing::Each(testing::Lt(0.5 * static_cast<double>(tags))));
  }
}

}  // namespace
}  // namespace millwatch::test
