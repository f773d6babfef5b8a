// What `device: auto` leaves to the CPU, and what is told of the card.
#include <gmock/gmock.h>

#include "daemon/publish/metrics.hpp"
#include "daemon/runtime/engine.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/pretend_gpu.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(AutoDevice, LeavesSmallPanesToTheCpu) {
  std::vector<int> on_gpu;
  const auto mixed =
      mixed_backend(std::make_unique<PretendGpu>(PretendGpu::Hooks{[&](int tags) { on_gpu.push_back(tags); }}));
  const auto kernels = mixed->open();
  for (const sensors::BirchShape shape :
       {sensors::BirchShape{40, 64, 360}, {2048, 64, 360}, {41, 64, 100'000}, {42, 64, 0}})
    kernels->birch(shape)->add(std::vector<float>(shape.tags));
  EXPECT_THAT(on_gpu, testing::ElementsAre(2048, 41, 42));
}

TEST(AutoDevice, ProjectsFewRowsAndNarrowOnesOnTheCpu) {
  if (!sensors::cpu_projects_like_gpu(2048)) GTEST_SKIP() << "this processor has no fused multiply-add";
  int launches = 0;
  const auto mixed =
      mixed_backend(std::make_unique<PretendGpu>(PretendGpu::Hooks{.on_projection = [&] { ++launches; }}));
  const auto kernels = mixed->open();
  const auto projector = kernels->projector();
  const auto takes_gpu = [&](std::size_t tags, std::size_t rows) {
    projector->load(std::array{
        sensors::Basis{std::vector<float>(tags), std::vector<float>(tags, 1), std::vector<float>(32 * tags, 1)}});
    const std::vector<float> values(rows * tags, 1);
    projector->project(values);
    EXPECT_EQ(projector->result(rows - 1, 0)[0], tags);
    return std::exchange(launches, 0) > 0;
  };
  EXPECT_FALSE(takes_gpu(2048, 1));
  EXPECT_TRUE(takes_gpu(2048, 360));
  EXPECT_FALSE(takes_gpu(40, 10'000));
}

TEST(AutoDevice, ComparesSmallClustersOnTheCpu) {
  int launches = 0;
  const auto mixed = mixed_backend(std::make_unique<PretendGpu>(PretendGpu::Hooks{.on_matrix = [&] { ++launches; }}));
  const auto kernels = mixed->open();
  const auto comparer = kernels->comparer();
  const std::array<float, 2> values{1, 4};
  for (const std::size_t count : {8, 300, 9}) {
    std::vector<acoustic::Point> points(count);
    points[1] = {3, 4};
    EXPECT_EQ(comparer->separations(points, {})[1], 5);
    std::vector<const float*> spectra(count, values.data());
    spectra[1] = &values[1];
    comparer->load(spectra, 1);
    EXPECT_EQ(comparer->dissimilarities(1)[count], 3);
    EXPECT_EQ(std::exchange(launches, 0), count == 300 ? 2 : 0);
  }
}

TEST(AutoDevice, TheStatesThatTheCpuPassesOverChangeNoEvent) {
  History history({.tags = 260}, 17);
  history.alter(history.plant.names()[3], [](double day, double value) { return day > 16.5 ? value + 500 : value; });
  const auto events_on = [&](Kernels& kernels) {
    Rig rig(kernels, {"stages=[faults]", "faults.trend=rows"});
    rig.feed(history.rows);
    EXPECT_GT(rig.baseline().states_size(), 1);
    EXPECT_THAT(alarm_outline(rig.events()), testing::Contains(HasSubstr("FAULT")));
    return as_json(rig.events());
  };
  const std::vector<std::string> found = events_on(*backend("cpu")->open());
  PretendGpu thorough({});
  const std::vector<std::string> expected = events_on(thorough);
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i], expected[i]);
}

TEST(Profiler, IsShownTheStagesNested) {
  std::string ranges;
  const auto mixed = mixed_backend(std::make_unique<PretendGpu>(PretendGpu::Hooks{
      .on_range = [&](const char* name) { ranges += name != nullptr ? std::string(name) + "(" : ")"; }}));
  const StreamConfig config = sensor_config({"window=1h", "baseline=4h"});
  Engine engine(config, *mixed);
  const DenseMessage rows = noise(4, 400);
  engine.stream().push({rows.header, rows.frame()});
  EXPECT_THAT(ranges,
              testing::AllOf(testing::StartsWith("grid(fit(birch()"), HasSubstr("faults()"), HasSubstr("drift()")));
  EXPECT_EQ(std::ranges::count(ranges, '('), std::ranges::count(ranges, ')'));
}

TEST(CardMetrics, HaveWhatEachCardTells) {
  const std::string text = render_metrics({.cards = PretendGpu({}).cards()});
  for (const char* line : {"gpu_memory_used_bytes{gpu=\"GPU-1\"} 3\n", "gpu_memory_bytes{gpu=\"GPU-2\"} 2\n",
                           "gpu_busy_ratio{gpu=\"GPU-1\"} 0.5\n", "gpu_energy_joules_total{gpu=\"GPU-1\"} 1000\n"})
    EXPECT_THAT(text, HasSubstr(line));
  EXPECT_THAT(text, Not(HasSubstr("gpu_energy_joules_total{gpu=\"GPU-2\"}")));
  EXPECT_THAT(render_metrics({.cards = backend("cpu")->cards()}), Not(HasSubstr("gpu_memory")));
}

TEST(CardMetrics, FollowARealCard) {
  const Backend* gpu = backend("gpu");
  if (gpu == nullptr) GTEST_SKIP() << "no GPU";
  const auto kernels = gpu->open();
  const CardUse before = gpu->cards().at(0);
  const auto birch = kernels->birch({2048, 15000});
  birch->finish();
  const CardUse after = gpu->cards().at(0);
  EXPECT_THAT(after.uuid, testing::StartsWith("GPU-"));
  EXPECT_GT(after.memory_used_bytes.value(), before.memory_used_bytes.value());
  EXPECT_GT(after.memory_bytes.value(), after.memory_used_bytes.value());
  EXPECT_LE(after.busy_share.value(), 1);
  EXPECT_GE(after.joules.value(), before.joules.value());
}

}  // namespace
}  // namespace millwatch::test
