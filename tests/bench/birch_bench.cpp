#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "pipeline/sensors/birch.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/plant_rows.hpp"

namespace millwatch::sensors {
namespace {

using test::Order;

constexpr double kAnySpread = std::numeric_limits<double>::infinity();

struct Workload {
  BirchShape shape;
  Order order = Order::kMixed;
  /// The CPU searches only part of a large pool, and is not held to this.
  double gpu_spread_limit = kAnySpread;
  /// As the drift stage works: rows come from ordinary memory, and the nodes are read back.
  bool as_pane = false;
};

/// To compare with other programs, $MILLWATCH_BENCH_ROWS names a file of float32 rows: read if it exists, else written.
std::vector<float> rows_for(const Workload& work) {
  auto rows = test::plant_rows(test::four_states(work.shape.max_rows, work.order), work.shape.tags);
  const char* file = std::getenv("MILLWATCH_BENCH_ROWS");
  if (file == nullptr) return rows;
  const std::span bytes(reinterpret_cast<char*>(rows.data()), rows.size() * sizeof(float));
  const bool done = std::filesystem::exists(file) ? std::ifstream(file).read(bytes.data(), std::ssize(bytes)).good()
                                                  : std::ofstream(file).write(bytes.data(), std::ssize(bytes)).good();
  if (!done) throw std::runtime_error(fmt::format("{} does not hold {} values", file, rows.size()));
  return rows;
}

void check(benchmark::State& state, const MicroClusters& nodes, std::span<const float> rows, int tags,
           double spread_limit) {
  state.counters["nodes"] = static_cast<double>(nodes.count.size());
  state.counters["spread"] = test::spread(nodes);
  if (test::conservation_error(nodes, rows, tags) > test::kConserved) {
    state.SkipWithError("the nodes do not add up to the rows");
  } else if (test::spread(nodes) > spread_limit) {
    state.SkipWithError("the summary is too coarse");
  }
}

void time_summary(test::Run& run, const Workload& work) {
  auto pageable = rows_for(work);
  const auto pinned = run.kernels.host_memory(pageable.size() * sizeof(float));
  const std::span rows(work.as_pane ? pageable.data() : reinterpret_cast<float*>(pinned.get()), pageable.size());
  if (!work.as_pane) std::ranges::copy(pageable, rows.begin());

  const auto birch = run.kernels.birch(work.shape);
  MicroClusters nodes;
  const auto summarise = [&] {
    birch->reset();
    birch->add(rows);
    birch->finish();
    if (work.as_pane) birch->read(nodes);
  };
  summarise();  // loads the kernels and touches the memory
  run.repeat(summarise);

  run.state.SetItemsProcessed(run.state.iterations() * work.shape.max_rows);
  birch->read(nodes);
  check(run.state, nodes, rows, work.shape.tags, run.on_gpu ? work.gpu_spread_limit : kAnySpread);
}

void define(const std::string& name, const Workload& work, int gpu_iterations, int cpu_iterations) {
  test::define_workload(name, gpu_iterations, cpu_iterations, [work](test::Run& run) { time_summary(run, work); });
}

void define_half_gigabytes() {
  constexpr int kValues = 500'000'000 / sizeof(float);
  for (const auto& [tags, spread_limit] : {std::pair(2048, 0.43), std::pair(32, 0.51)}) {
    const BirchShape shape{tags, kMaxMicroClusters, kValues / tags};
    define(fmt::format("birch/{}", tags), {shape, Order::kMixed, spread_limit}, 20, 1);
    define(fmt::format("birch_in_turn/{}", tags), {shape, Order::kInTurn}, 20, 1);
  }
}

/// birch_peer.py runs these beside scikit-learn.
void define_peer_cases() {
  for (const BirchShape& shape : {BirchShape{32, 1024, 100000}, BirchShape{32, 15000, 100000},
                                  BirchShape{256, 1024, 50000}, BirchShape{2048, 1024, 15000}}) {
    const auto size = fmt::format("{}/{}/{}", shape.tags, shape.max_rows, shape.budget);
    define("birch_peer/" + size, {shape, Order::kMixed}, 20, 5);
    define("birch_peer_in_turn/" + size, {shape, Order::kInTurn}, 20, 5);
  }
}

void define_panes() {
  for (const auto& [tags, rows] : {std::pair(40, 10), std::pair(8, 360), std::pair(40, 360), std::pair(2048, 360),
                                   std::pair(32, 1000), std::pair(32, 100000), std::pair(2048, 10000)}) {
    const int iterations = std::clamp(20'000'000 / (tags * rows), 5, 1000);
    define(fmt::format("birch_pane/{}/{}", tags, rows), {.shape = {tags, kMinMicroClusters, rows}, .as_pane = true},
           iterations, iterations);
  }
}

const bool kDefined = (define_half_gigabytes(), define_peer_cases(), define_panes(), true);

}  // namespace
}  // namespace millwatch::sensors
