#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

#include "pipeline/core/backend.hpp"

namespace millwatch::test {

/// One run of a benchmark on one back end.
struct Run {
  /// Times the work. With $MILLWATCH_BENCH_JOULES, it then repeats it for a second and a half, to learn the energy
  /// that the card takes for it.
  void repeat(const std::function<void()>& work);

  benchmark::State& state;
  const Backend& backend;
  Kernels& kernels;
  bool on_gpu;
};

/// As gpu/NAME, as cpu/NAME on one core, and as cores/NAME with a copy of the work on each core, as streams would be.
/// The iterations are fixed, since each trial of another number would make the data again.
void define_workload(const std::string& name, int gpu_iterations, int cpu_iterations,
                     const std::function<void(Run&)>& time);

}  // namespace millwatch::test
