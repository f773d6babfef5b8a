// The stages faults and map, and the search for tags.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <random>

#include "pipeline/sensors/faults/gauge.hpp"
#include "pipeline/sensors/map/map_training.hpp"
#include "pipeline/sensors/selection/nsga.hpp"
#include "pipeline/sensors/selection/problem.hpp"
#include "tests/support/plant_rows.hpp"
#include "tests/support/process_data.hpp"

namespace millwatch::sensors {
namespace {

using Timing = std::function<void(benchmark::State&, Kernels&)>;

void define(const std::string& name, const Timing& timing, int gpu_iterations, int cpu_iterations) {
  for (const auto& [device, iterations] : {std::pair("gpu", gpu_iterations), std::pair("cpu", cpu_iterations)}) {
    const auto run = [timing, device](benchmark::State& state) {
      const Backend* backend = test::backend(device);
      backend == nullptr ? state.SkipWithError("no GPU") : timing(state, *backend->open());
    };
    benchmark::RegisterBenchmark(fmt::format("{}/{}", device, name).c_str(), run)
        ->Iterations(iterations)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }
}

/// A search soon breeds small subsets, which cost less. This scores one of a fixed size in the place of each.
class FixedSize final : public SubsetScorer {
 public:
  FixedSize(Kernels& kernels, int tags, int size, int population)
      : scorer_(kernels.subset_scorer()), subsets_(population) {
    std::mt19937 random(1);
    for (Subset& subset : subsets_) {
      while (subset.size() < size) {
        if (const int tag = static_cast<int>(random() % tags); !subset.has(tag)) subset.flip(tag);
      }
    }
  }

  void load(const SubsetTrial& trial) override { scorer_->load(trial); }
  std::vector<std::int64_t> score(std::span<const Subset> subsets) override {
    std::vector<std::int64_t> costs = scorer_->score(subsets_);
    costs.resize(subsets.size());
    return costs;
  }

 private:
  std::unique_ptr<SubsetScorer> scorer_;
  std::vector<Subset> subsets_;
};

/// It has the shape of the Tennessee Eastman benchmark, and no scores are remembered. With no `size`, the bred subsets
/// are scored.
Timing generation(int tags, int population, std::optional<int> size) {
  return [=](benchmark::State& state, Kernels& kernels) {
    selection::TestRows test{test::related_tags(960, tags, 2), {}};
    for (int fault = 0; fault < test::tep::kFaults; ++fault) {
      test.faults.push_back(test::related_tags(test::tep::kFaultyRows, tags, 3 + fault));
      test.faults.back().col(fault * tags / test::tep::kFaults) += 1;
    }
    const selection::Problem problem(test::related_tags(500, tags), test, 0.95);
    const std::unique_ptr<SubsetScorer> scorer =
        size ? std::make_unique<FixedSize>(kernels, tags, *size, population) : kernels.subset_scorer();
    scorer->load(problem.trial());
    selection::Search search(*scorer, {.tags = tags, .population = population, .seed = 1, .memory = 0});
    while (state.KeepRunning()) search.advance();
    state.SetItemsProcessed(state.iterations() * population);
  };
}

/// From rows in ordinary memory to weights there, with the first grid.
Timing training(map::MapPlan plan, Index rows, Index tags) {
  return [=](benchmark::State& state, Kernels& kernels) {
    const Samples samples = test::related_tags(rows, tags).cast<float>();
    const auto som = kernels.som();
    SomGrid grid = map::train_map(*som, samples, {plan.side, 1, plan.online});
    while (state.KeepRunning()) grid = map::train_map(*som, samples, plan);
    state.counters["quantisation_error"] = map::MapQuality(*som, grid, samples).quantisation_error;
  };
}

/// Each row's score against four states, from pinned memory, as in the stage.
Timing scoring(Index tags, std::size_t rows) {
  return [=](benchmark::State& state, Kernels& kernels) {
    constexpr Index kFitted = 1024;
    std::vector<faults::Ellipsoid> models;
    for (int s = 0; s < 4; ++s) {
      const std::vector<float> healthy = test::plant_rows(std::vector(kFitted, s), static_cast<int>(tags));
      const faults::Scatter scatter(Samples::Map(healthy.data(), kFitted, tags),
                                    indices_of(Mask::Constant(kFitted, true)), Column::Ones(kFitted));
      models.emplace_back(scatter, faults::Recipe::for_size(std::nullopt, kFitted, tags));
    }
    faults::Gauge gauge(kernels);
    gauge.load({&models[0], &models[1], &models[2], &models[3]});
    const auto pinned = kernels.host_memory(rows * tags * sizeof(float));
    const std::span values(reinterpret_cast<float*>(pinned.get()), rows * tags);
    std::ranges::copy(test::plant_rows(test::four_states(rows), static_cast<int>(tags)), values.begin());

    double sum = 0;
    const auto score_all = [&] {
      sum = 0;
      gauge.project(values);
      for (std::size_t i = 0; i < rows; ++i) {
        gauge.turn_to(i);
        sum += std::min({gauge.score(0), gauge.score(1), gauge.score(2), gauge.score(3)});
      }
    };
    score_all();
    while (state.KeepRunning()) score_all();
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(rows));
    state.counters["score_per_tag"] = sum / static_cast<double>(values.size());
  };
}

void define_all() {
  define("selection/generation", generation(52, 1000, 32), 100, 2);
  define("selection/as_bred", generation(52, 1000, std::nullopt), 100, 10);
  define("selection/largest", generation(kMostSelectionTags, 7500, 64), 5, 1);
  define("som/train", training({40, 30, false}, 15000, 3), 50, 3);
  define("som/train_online", training({40, 30, true}, 15000, 3), 2, 1);
  define("som/train_wide", training({20, 30, false}, 2048, 2048), 3, 1);
  define("faults/2048", scoring(2048, 500'000'000 / sizeof(float) / 2048), 20, 1);
  for (const auto& [tags, rows] : {std::pair(40, 1), std::pair(40, 360), std::pair(2048, 1), std::pair(2048, 360)}) {
    define(fmt::format("faults_block/{}/{}", tags, rows), scoring(tags, rows), 200, 200);
  }
}

const bool kDefined = (define_all(), true);

}  // namespace
}  // namespace millwatch::sensors
