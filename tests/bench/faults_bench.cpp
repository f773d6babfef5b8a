// The stages faults and map, and the search for tags.
#include <fmt/format.h>

#include <random>

#include "pipeline/sensors/faults/gauge.hpp"
#include "pipeline/sensors/map/map_training.hpp"
#include "pipeline/sensors/selection/nsga.hpp"
#include "pipeline/sensors/selection/problem.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/plant_rows.hpp"
#include "tests/support/process_data.hpp"

namespace millwatch::sensors {
namespace {

using test::Run;
using Timing = std::function<void(Run&)>;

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
  return [=](Run& run) {
    selection::TestRows test{test::related_tags(960, tags, 2), {}};
    for (int fault = 0; fault < test::tep::kFaults; ++fault) {
      test.faults.push_back(test::related_tags(test::tep::kFaultyRows, tags, 3 + fault));
      test.faults.back().col(fault * tags / test::tep::kFaults) += 1;
    }
    const selection::Problem problem(test::related_tags(500, tags), test, 0.95);
    const std::unique_ptr<SubsetScorer> scorer =
        size ? std::make_unique<FixedSize>(run.kernels, tags, *size, population) : run.kernels.subset_scorer();
    scorer->load(problem.trial());
    selection::Search search(*scorer, {.tags = tags, .population = population, .seed = 1, .memory = 0});
    run.repeat([&] { search.advance(); });
    run.state.SetItemsProcessed(run.state.iterations() * population);
  };
}

/// From rows in ordinary memory to weights there, with the first grid.
Timing training(map::MapPlan plan, Index rows, Index tags) {
  return [=](Run& run) {
    const Samples samples = test::related_tags(rows, tags).cast<float>();
    const auto som = run.kernels.som();
    SomGrid grid = map::train_map(*som, samples, {plan.side, 1, plan.online});
    run.repeat([&] { grid = map::train_map(*som, samples, plan); });
    run.state.counters["quantisation_error"] = map::MapQuality(*som, grid, samples).quantisation_error;
  };
}

/// Each row's score against four states, from pinned memory, as in the stage.
Timing scoring(Index tags, std::size_t rows) {
  return [=](Run& run) {
    constexpr Index kFitted = 1024;
    std::vector<faults::Ellipsoid> models;
    for (int s = 0; s < 4; ++s) {
      const std::vector<float> healthy = test::plant_rows(std::vector(kFitted, s), static_cast<int>(tags));
      const faults::Scatter scatter(Samples::Map(healthy.data(), kFitted, tags),
                                    indices_of(Mask::Constant(kFitted, true)), Column::Ones(kFitted));
      models.emplace_back(scatter, faults::Recipe::for_size(std::nullopt, kFitted, tags));
    }
    faults::Gauge gauge(run.kernels);
    gauge.load({&models[0], &models[1], &models[2], &models[3]});
    const auto pinned = run.kernels.host_memory(rows * tags * sizeof(float));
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
    run.repeat(score_all);
    run.state.SetItemsProcessed(run.state.iterations() * static_cast<std::int64_t>(rows));
    run.state.counters["score_per_tag"] = sum / static_cast<double>(values.size());
  };
}

void define_all() {
  test::define_workload("selection/generation", 100, 2, generation(52, 1000, 32));
  test::define_workload("selection/as_bred", 100, 10, generation(52, 1000, std::nullopt));
  test::define_workload("selection/largest", 5, 1, generation(kMostSelectionTags, 7500, 64));
  test::define_workload("som/train", 50, 3, training({40, 30, false}, 15000, 3));
  test::define_workload("som/train_online", 2, 1, training({40, 30, true}, 15000, 3));
  test::define_workload("som/train_wide", 3, 1, training({20, 30, false}, 2048, 2048));
  test::define_workload("faults/2048", 20, 1, scoring(2048, 500'000'000 / sizeof(float) / 2048));
  for (const auto& [tags, rows] : {std::pair(40, 1), std::pair(40, 360), std::pair(2048, 1), std::pair(2048, 360)}) {
    test::define_workload(fmt::format("faults_block/{}/{}", tags, rows), 200, 200, scoring(tags, rows));
  }
}

const bool kDefined = (define_all(), true);

}  // namespace
}  // namespace millwatch::sensors
