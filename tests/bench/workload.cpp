#include "tests/bench/workload.hpp"

#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "daemon/runtime/clock.hpp"
#include "tests/support/environment.hpp"

namespace millwatch::test {

void Run::repeat(const std::function<void()>& work) {
  using namespace std::chrono_literals;
  while (state.KeepRunning()) work();
  if (!on_gpu || std::getenv("MILLWATCH_BENCH_JOULES") == nullptr) return;
  // The card's counter moves in steps of a tenth of a second, so it is read beside the work, at two of those.
  std::atomic<int> done = 0;
  std::atomic<bool> measured = false;
  const std::jthread meter([&] {
    const auto next_step = [&] {
      const auto joules = [&] { return backend.cards().at(0).joules.value(); };
      for (const double before = joules();; std::this_thread::sleep_for(2ms)) {
        if (const double now = joules(); now != before) return std::pair(now, done.load());
      }
    };
    std::this_thread::sleep_for(300ms);
    const auto first = next_step();
    std::this_thread::sleep_for(1s);
    const auto last = next_step();
    state.counters["joules"] = (last.first - first.first) / (last.second - first.second);
    measured = true;
  });
  for (; !measured; ++done) work();
}

void define_workload(const std::string& name, int gpu_iterations, int cpu_iterations,
                     const std::function<void(Run&)>& time) {
  for (const std::string prefix : {"gpu", "cpu", "cores"}) {
    const bool on_gpu = prefix == "gpu";
    const auto run = [=](benchmark::State& state) {
      const Backend* device = backend(on_gpu ? "gpu" : "cpu");
      if (device == nullptr) return state.SkipWithError("there is no GPU");
      const auto kernels = device->open();
      Run run{state, *device, *kernels, on_gpu};
      time(run);
      for (auto& [label, counter] : state.counters) {
        if (counter.flags == benchmark::Counter::kDefaults) counter.flags = benchmark::Counter::kAvgThreads;
      }
    };
    auto* defined = benchmark::RegisterBenchmark(fmt::format("{}/{}", prefix, name).c_str(), run);
    defined->Iterations(on_gpu ? gpu_iterations : cpu_iterations)->UseRealTime()->Unit(benchmark::kMillisecond);
    if (prefix == "cores") defined->Threads(static_cast<int>(std::thread::hardware_concurrency()));
  }
}

}  // namespace millwatch::test
